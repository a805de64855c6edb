"""The reply pool, its vectors and their directory on disk."""

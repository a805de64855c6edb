"""Rewrites the latest turn of a conversation so that it stands alone."""

"""Training: from conversations to the files of an index."""

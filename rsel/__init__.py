"""Pick the best reply to a multi-turn conversation from a large pool."""

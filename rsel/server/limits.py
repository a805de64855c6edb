"""What one request may ask for, and how many may wait."""

BODY_BYTES = 1_000_000
BODY_SECONDS = 30
MESSAGES = 500
CONTEXT_CHARACTERS = 100_000
CANDIDATES = 1000
REPLY_CHARACTERS = 20_000
WAITING = 64
"""Requests that may wait for a worker."""
WAIT_SECONDS = 30

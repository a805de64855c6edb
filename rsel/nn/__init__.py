"""Torch blocks that the models share. Masks are boolean, and True is a real token."""

"""Trains the two utterance rewriters."""

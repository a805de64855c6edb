"""Training of the model that answers questions about a story."""

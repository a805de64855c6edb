"""First stage: the Siamese encoder and its channels."""

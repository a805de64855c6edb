"""Second stage: a cross-encoder that corrects the scores of the first."""

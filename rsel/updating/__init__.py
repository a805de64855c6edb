"""Changes to a built index that need no training: review, add, remove and roll back."""

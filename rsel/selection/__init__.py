"""From scores to suggestions: what to offer, and how sure to be of it."""

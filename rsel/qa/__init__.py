"""Questions about a story, answered by CAN, which asks back when one is ambiguous."""

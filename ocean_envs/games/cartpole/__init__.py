"""A pole to balance on a cart."""

"""The user's functions, kept pure and frozen."""

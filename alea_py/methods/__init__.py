"""Methods: each answers questions about a model, or declines."""

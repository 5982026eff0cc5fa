"""Passes: each takes a Model and gives one with the same law, in a form that some method wants."""

"""Exact answers: closed forms, and variable elimination over discrete models."""

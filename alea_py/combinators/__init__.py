"""Functions over several variables."""

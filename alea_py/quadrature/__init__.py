"""Answers by numerical integration, for models with a few continuous sources."""

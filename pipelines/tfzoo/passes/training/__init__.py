"""Passes that remove what only training does."""

"""Passes that make a frozen graph fit a back end."""

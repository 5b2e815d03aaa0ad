"""Passes that simplify a frozen graph and leave its numbers alone."""

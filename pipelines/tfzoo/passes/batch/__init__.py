"""Passes that settle batch sizes and the inputs' shapes."""

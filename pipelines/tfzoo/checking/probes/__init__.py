"""Chooses the inputs on which a result is compared with its source."""

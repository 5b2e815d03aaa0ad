"""Passes that turn a saved graph into a plain one, with its inputs and weights settled."""

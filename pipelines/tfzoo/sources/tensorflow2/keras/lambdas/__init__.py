"""Rebuilds the function of a Lambda layer from its bytecode, which is read as data."""

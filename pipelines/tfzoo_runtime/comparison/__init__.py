"""Compares a result's outputs with the expected ones, for verification and for parity."""

"""Scores a result and its source on real samples."""

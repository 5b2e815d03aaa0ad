"""Builds a model with the code that `model.code` names. Nothing else runs code of a user."""

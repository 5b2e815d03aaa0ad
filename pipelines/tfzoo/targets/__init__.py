"""The kinds of result. `base.py` says what a target is, and `registry.py` lists them all."""

"""What a model is for. `base.py` says what a task is, and `registry.py` lists them all."""

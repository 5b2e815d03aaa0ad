"""The work behind `tfzoo.convert`, `inspect`, `evaluate` and `predict`."""

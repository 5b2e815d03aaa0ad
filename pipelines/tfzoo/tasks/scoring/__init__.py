"""The metrics of accuracy. Each module's `SCORE` is a `Score` of one task's values."""

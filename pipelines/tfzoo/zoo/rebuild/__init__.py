"""The nightly rebuild: which jobs it runs, what changed since the last one, and its report."""

"""Many jobs at once: sweeps, and the rebuild of a zoo."""

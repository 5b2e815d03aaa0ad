"""Composes the config of a job. It lies above the targets and tasks, whose keys it accepts."""

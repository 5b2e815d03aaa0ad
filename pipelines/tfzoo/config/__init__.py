"""The typed configuration of a job."""

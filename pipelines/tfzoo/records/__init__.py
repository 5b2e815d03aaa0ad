"""The typed records that stages hand on, and that the manifest is written from."""

"""Speech recognition with a CTC model."""

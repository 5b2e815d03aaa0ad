"""Makes a frozen graph small, and fit for old releases of TensorFlow."""

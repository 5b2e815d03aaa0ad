"""What all tasks share whose model takes a picture."""

"""Many jobs from one command line, each of which fails alone."""

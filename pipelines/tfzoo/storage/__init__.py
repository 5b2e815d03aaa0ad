"""Where tfzoo keeps things: its paths, its cache, and files that are whole or absent."""

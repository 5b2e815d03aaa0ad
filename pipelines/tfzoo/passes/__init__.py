"""One idiom a file. `order.py` says when each runs."""

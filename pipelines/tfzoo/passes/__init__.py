"""The rewrites of a graph, one idiom a file. `base.py` defines a pass; `order.py` lists them."""

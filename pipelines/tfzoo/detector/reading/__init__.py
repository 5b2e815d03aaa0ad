"""Measures what a frozen detector does before and after its layers."""

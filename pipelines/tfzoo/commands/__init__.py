"""The verbs that look after the zoo. Each has `main(argv) -> int`."""

"""What several targets do to a frozen graph before a converter sees it."""

"""The passes that make a frozen model fit a back end. A target lists those that it needs."""

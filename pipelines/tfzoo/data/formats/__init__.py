"""The ways in which people keep samples, one a file. Listing their files loads nothing heavy."""

"""Laws of the signal's entries, one in each file."""

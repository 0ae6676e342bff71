"""Laws of a measurement given z, one in each file, and the functions that are built on them."""

"""One trial as a pure function of a key and data, and many trials by vmap."""

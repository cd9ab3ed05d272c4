"""Scripts that regenerate the figures in the docs."""

"""jaxemo against its peers, side by side on the same cores."""

"""Writing files: whole or not at all, and never over the work of a user."""

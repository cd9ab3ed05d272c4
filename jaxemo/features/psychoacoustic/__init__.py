"""The psychoacoustic feature set."""

"""The paralinguistic feature set."""

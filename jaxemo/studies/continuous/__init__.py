"""Arousal and valence for each second, within a domain or across two."""

"""Emotion recognition in audio from domains without labels."""

"""The two protocols: splits, normalisation, selection, scores and checkpoints."""

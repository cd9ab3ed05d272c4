"""All that needs checking on a GPU or a TPU, with no network: see docs/clusters.md."""

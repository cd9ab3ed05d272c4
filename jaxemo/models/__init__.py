"""Recurrent regressors, the autoencoder and the classifiers."""

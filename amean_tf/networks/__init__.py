"""Subclassed Keras models: extractors, classifiers, discriminators, the autoencoder."""

"""Metrics, histograms and sketches, in plain NumPy."""

"""Fits the ColumnTransformer and the network."""

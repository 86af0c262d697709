"""Turns a table into a dataset: opens it, chooses its features, and splits its customers."""

"""Counts scored customers into bins, and compares the counts with those of training."""

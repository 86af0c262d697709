"""Judges a model, beside its baselines, on customers whose outcome is known."""

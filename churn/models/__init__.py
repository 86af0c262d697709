"""A stored model version: its manifest, its engines, its reasons, and the store."""

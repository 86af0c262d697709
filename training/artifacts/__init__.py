"""Writes a fitted model as a version's files, and proves that its forms agree."""

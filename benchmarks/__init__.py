"""Measurements behind the docs' figures. Run each as `python -m benchmarks.NAME`."""

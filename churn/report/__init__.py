"""The model report: one HTML file, with no script and no customer's row."""

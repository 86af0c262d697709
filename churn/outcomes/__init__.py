"""Reads who left from a table or a history, and joins those outcomes to customers by id."""

"""A bank's dated tables as one table: each customer as they stood at a cut-off, and who left."""

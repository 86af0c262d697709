"""SQL databases: connecting, reading a table or a query, and writing results."""

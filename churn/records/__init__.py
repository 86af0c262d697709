"""What a customer's record may hold: the schema, each cell's rule, and reading JSON."""

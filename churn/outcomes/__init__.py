"""Who left: finding and reading an outcome, and joining it to customers by id."""

"""What every route shares: keys, limits, and the shapes of replies and errors."""

"""The one scoring entry, and whole tables scored through it."""

"""From a table to a dataset: the id, the features, leaks and the split."""

"""The model in service: batching, monitoring, and changing to a new version."""

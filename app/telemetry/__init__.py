"""The service's logs and counters."""

"""Retention campaigns: `plan` chooses whom to call, and `result` measures what the calls did."""

"""Seeded generators of synthetic bank customers. No row describes a real person."""

from training.synthetic.dated import Bank, bank
from training.synthetic.flat import customers, outcomes

__all__ = ["Bank", "bank", "customers", "outcomes"]

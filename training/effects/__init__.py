"""Learns from randomised trials how far a call lowers each customer's chance of leaving."""

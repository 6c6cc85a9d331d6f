"""Loopback servers that stand in for the far side of a network."""

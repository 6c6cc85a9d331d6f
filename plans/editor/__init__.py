"""Editing a plan in forms: controls made from JSON Schema, and the changes that they stand for."""

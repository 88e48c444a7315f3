"""Aligns two shapes and says how they differ. Importing this package loads nothing heavy."""

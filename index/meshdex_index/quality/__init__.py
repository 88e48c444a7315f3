"""Measures how well a search ranks shapes. Importing this package loads nothing heavy."""

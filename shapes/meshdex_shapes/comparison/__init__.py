"""Compares two shapes. Start at compare.py; docs/design/compare.md explains the words in use."""

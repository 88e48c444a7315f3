"""Depth views for descriptors, and shaded pictures for people."""

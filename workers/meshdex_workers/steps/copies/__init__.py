"""Finds which stored shapes are copies of each other."""

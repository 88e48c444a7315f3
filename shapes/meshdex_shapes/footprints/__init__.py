"""Finds one part's holes among another's.

Holes on one axis are one *site*, and sites with parallel axes are a *footprint*: the points that
one would see looking along them. Two parts can be screwed together where their footprints agree.
"""

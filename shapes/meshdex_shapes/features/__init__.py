"""Holes, shafts and patterns, recognised from a mesh's surfaces. Start at `finding.py`."""

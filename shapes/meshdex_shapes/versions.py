"""Versions of the steps that all shapes go through. It imports nothing, so any process may ask."""

# Raised whenever the mesh that descriptors see, or a measurement of it, changes for some file.
MEASURING_VERSION = 2
# Raised whenever the thumbnail of some mesh changes.
DRAWING_VERSION = 2

"""Search for 3D models by shape."""

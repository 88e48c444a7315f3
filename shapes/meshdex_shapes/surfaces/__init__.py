"""The planes, cylinders, cones, spheres and tori that a mesh's triangles stand for."""

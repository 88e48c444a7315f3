"""Pure functions of meshes: validation, pose, sampling, topology and altered copies."""

"""How Numba kernels are compiled and cached, and the small pieces that they share."""

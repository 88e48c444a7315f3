"""What is computed from a shape and stored. `registry.py` lists it all."""

"""Readers, pose, sampling, rendering and descriptors: arrays in, arrays out."""

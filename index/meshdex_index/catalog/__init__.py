"""The catalog: the only truth about shapes, descriptors and jobs."""

"""Says what changed between two revisions of a part, once they are aligned."""

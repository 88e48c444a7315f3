"""Partial matching: finds a piece or a scan on the whole shape that it came from."""

FOUND = 0.95  # the coverage from which a hit counts as found

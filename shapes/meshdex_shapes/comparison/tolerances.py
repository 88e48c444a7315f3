"""The limits between the verdicts. Lengths are shares of the first shape's size."""

# Allowed anywhere, besides the files' rounding and the faceting.
RESOLUTION = 1e-5
# Vertices and face centres are held to that. A hole in an open sheet can lie between them all, and
# is found from this radius on.
SMALLEST_GAP = 0.002
MAX_SLACK = 0.02  # the most that faceting ever explains
LEAST_RESCALING = 5e-4  # a smaller change of scale makes a near variant
# A near variant has this share of each surface within this distance from the other.
NEAR_SHARE, NEAR_DISTANCE = 0.8, 0.01

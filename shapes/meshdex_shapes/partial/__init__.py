"""Partial matching: finds a piece or a scan on its whole, and the shapes that lie in a model.

Start reading at `search.search`. These words have one meaning throughout:

    inner, outer  The surface that is to lie on the other, and that other. The query may be either.
    candidate     A stored shape that is tried.
    hypothesis    What the query might be, such as a piece or one view.
    trial         One candidate at one scale.
    scale         The query's size over the candidate's, once the two lie together.
    pose          A 4 × 4 similarity from the inner surfels to the outer ones.
    guess         A pose, with how well it fits.
    placement     A candidate's best guess, in the shapes' own coordinates.
    coverage      The share of the inner surface that lies on the outer.
"""

FULL_COVERAGE = 0.95  # the share of a surface from which it counts as lying wholly on another

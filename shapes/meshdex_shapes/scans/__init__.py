"""Finds stored shapes in a point cloud that may also hold a table, a wall and other things.

`scan.describe_scan` reads the cloud, and the two searches in `search` answer. They build on
`partial`, and use its words. These are their own:

    viewpoint  Where the camera stood. A cloud that was merged from several views has none.
    support    A plane that things stand on or in front of: a table, a floor or a wall.
    cell       One of the points that thinning leaves, with the plane fitted around it.
    place      Where a point is in the image, in standard deviations from its middle.
    subject    Some of a scan's points, which may be one thing. Subjects overlap.
    suspect    A stored shape that is tried as one subject.
    sighting   A stored shape in a pose, with the evidence for and against its standing there.
"""

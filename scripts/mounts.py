"""A stepper motor, parts that take it, and parts that do not."""

from manifold3d import CrossSection, Manifold

from meshdex_shapes.mesh import Mesh


def _rod(diameter: float, length: float, x: float = 0, y: float = 0, z: float = 0) -> Manifold:
    return Manifold.cylinder(length, diameter / 2, quality=48).translate((x, y, z))


def _plate(corners: list[tuple[float, float]], thickness: float = 4) -> Manifold:
    return Manifold.extrude(CrossSection([corners]).offset(4), thickness)


def _rectangle(left: float, right: float, half_width: float) -> list[tuple[float, float]]:
    return [(left, -half_width), (right, -half_width), (right, half_width), (left, half_width)]


def _screws(diameter: float, length: float, width: float = 31, z: float = -1) -> Manifold:
    corners = _rectangle(-width / 2, width / 2, 15.5)
    return sum((_rod(diameter, length, x, y, z) for x, y in corners), Manifold())


def motor_and_mounts() -> dict[str, Mesh]:
    seat = _screws(3.4, 6) + _rod(23, 6, z=-1)
    motor = _plate(_rectangle(-17, 17, 17), 38) + _rod(22, 40) + _rod(5, 60)
    foot = Manifold.cube((4, 48, 40)).translate((24, -24, 0))
    arm = _plate([(-19, -19), (19, -19), (80, -4), (80, 4), (19, 19), (-19, 19)])
    solids = {
        "motor": motor - _screws(2.5, 6, z=33),
        "bracket": _plate(_rectangle(-20, 24, 20)) + foot - seat,
        "flange": _rod(80, 4) - seat - _rod(5.5, 9, 32, z=-1) - _rod(5.5, 9, -32, z=-1),
        "arm": arm - seat - _rod(8, 9, 74, z=-1),
        "housing": _rod(62, 22) - _rod(56, 22, z=4) - seat,
        "gantry": _plate(_rectangle(-20, 76, 26)) - seat - seat.translate((56, 0, 0)),
        "damper": _plate(_rectangle(-17, 17, 17), 2) - _screws(3.2, 6),
        "wide-cover": _plate(_rectangle(-26, 26, 17)) - _screws(3.4, 6, width=48),
        "strap": _plate(_rectangle(14, 17, 19), 2) - _screws(3.4, 6),
        "for-m5": _plate(_rectangle(-19, 19, 19)) - _screws(5.5, 6),
    }
    meshes = {name: solid.to_mesh() for name, solid in solids.items()}
    return {name: Mesh(mesh.vert_properties, mesh.tri_verts) for name, mesh in meshes.items()}

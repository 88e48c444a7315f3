import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    POLYGONS,
    VERTICES,
    area,
    bounds,
)


@pytest.mark.parametrize(
    ("primitive", "expected"),
    [
        ("<polygons>INPUT<ph><p>0 1 2 3</p><h>4 5 6</h></ph></polygons>", 15.5),
        ("<polygons>INPUT<p>0 1 2 3</p><p>4 5 6</p></polygons>", 16.5),
        ("<trifans>INPUT<p>0 1 2 3</p></trifans>", 16),
        ("<tristrips>INPUT<p>0 1 3 2</p></tristrips>", 16),
        ("<triangles>INPUT<input semantic='NORMAL' offset='1'/><p>0 9 1 9 2 9</p></triangles>", 8),
    ],
)
def test_each_collada_primitive_is_read(primitive, expected):
    points = np.array([[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0], [1, 1, 0], [2, 1, 0], [1, 2, 0]])
    assert area(read_model("a.dae", bracket.collada(points, [], primitive=primitive))) == expected


def test_collada_follows_library_nodes_and_controllers():
    libraries = (
        '<node id="n"><instance_controller url="#c"/></node><controller id="c"><skin source="#g">'
        "<bind_shape_matrix>2 0 0 1 0 2 0 0 0 0 2 0 0 0 0 1</bind_shape_matrix></skin></controller>"
    )
    steps = "<translate>0 0 5</translate><rotate>0 0 1 90</rotate>"
    nodes = f'<node>{steps}<instance_node url="#n"/></node>'
    mesh = read_model("a.dae", bracket.collada(VERTICES, POLYGONS, nodes, libraries=libraries))
    assert bounds(mesh) == [-70, 1, 5, 0, 121, 45]

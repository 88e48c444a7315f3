import re

import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from tests.shapes.readers.bracket import (
    STEP,
    assert_bracket,
    bounds,
    read_bodies,
    refusal,
    step_with,
)


def step_placement(number, x):
    return (
        f"#{number + 1}=CARTESIAN_POINT('',({x}.,0.,0.));\n"
        f"#{number}=AXIS2_PLACEMENT_3D('',#{number + 1},$,$);\n"
    )


def test_step_inches_become_millimetres():
    content = step_with(
        "#400=(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.));\n"
        "#401=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#400);\n"
        "#402=DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);\n"
        "#403=(CONVERSION_BASED_UNIT('INCH',#401)LENGTH_UNIT()NAMED_UNIT(#402));"
    ).replace(b"((#359,", b"((#403,")
    assert_bracket(read_model("a.step", content), 25.4)


def test_a_step_assembly_places_each_copy():
    entities = step_placement(400, 0) + (
        "#410=PRODUCT('kit','kit','',(#365));\n#411=PRODUCT_DEFINITION_FORMATION('','',#410);\n"
        "#412=PRODUCT_DEFINITION('design','',#411,#368);\n#413=PRODUCT_DEFINITION_SHAPE('','',#412);\n"
        "#414=SHAPE_REPRESENTATION('',(#400,#500,#600),#362);\n"
        "#415=SHAPE_DEFINITION_REPRESENTATION(#413,#414);\n"
    )
    for n in (500, 600):
        entities += step_placement(n, n) + (
            f"#{n + 2}=NEXT_ASSEMBLY_USAGE_OCCURRENCE('{n}','','',#412,#369,$);\n"
            f"#{n + 3}=PRODUCT_DEFINITION_SHAPE('','',#{n + 2});\n"
            f"#{n + 4}=ITEM_DEFINED_TRANSFORMATION('','',#400,#{n});\n"
            f"#{n + 5}=(REPRESENTATION_RELATIONSHIP('','',#363,#414)"
            f"REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION(#{n + 4})"
            "SHAPE_REPRESENTATION_RELATIONSHIP());\n"
            f"#{n + 6}=CONTEXT_DEPENDENT_SHAPE_REPRESENTATION(#{n + 5},#{n + 3});\n"
        )
    content = step_with(entities).replace(b"(#358)", b"(#358,#400)")
    assert bounds(read_model("a.step", content)) == [500, 0, 0, 660, 35, 20]
    (body,) = read_bodies("a.step", content)
    assert_bracket(body)


def test_a_step_part_on_a_map_grid_keeps_its_shape():
    def moved(point):
        return point[1] + b"%f,%f,%f" % tuple(np.array(point[2].split(b","), float) + 5412345.678)

    mesh = read_model("a.step", re.sub(rb"(CARTESIAN_POINT\('',\()([^)]*)", moved, STEP))
    assert_bracket(mesh)
    assert mesh.vertices.min(axis=0) == pytest.approx([5412345.678] * 3, abs=1)


def test_step_is_refused_for_missing_geometry_but_not_for_a_missing_style():
    assert "#200 is missing" in refusal("a.step", STEP.replace(b"#200=", b"#999="))
    content = step_with("#400=STYLED_ITEM('Ann's #7',(#999),#358);")
    assert_bracket(read_model("a.step", content.replace(b"BREP('bracket'", b"BREP('Ann's #777'")))

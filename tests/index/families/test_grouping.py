import numpy as np
import pytest

import meshdex
from meshdex_index.search.graph_method import GraphMethod
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated, scaled


@pytest.mark.parametrize("spread", [0, 0.002], ids=["copies", "variants"])
def test_a_crowd_of_copies_is_one_family_and_is_not_searched_one_by_one(
    tmp_path, monkeypatch, spread
):
    by_kind = {shape.family: shape.mesh for shape in generated(16)}
    factors = 1 + spread * np.random.default_rng(0).uniform(-1, 1, (400, 3))
    gears = (stl_bytes(scaled(by_kind["gear"], each)) for each in factors)
    files = [meshdex.ModelFile(f"{number}.stl", gear) for number, gear in enumerate(gears)]
    searches, rerank = [], GraphMethod.rerank
    monkeypatch.setattr(GraphMethod, "rerank", lambda *asked: searches.append(1) or rerank(*asked))
    monkeypatch.setattr("meshdex_index.frozen._SEARCHES_AT_ONCE", 4)
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(files)
        shapes.add(by_kind["chair"], id="chair")
        assert [len(family.ids) for family in shapes.families()] == [400, 1]
    assert len(searches) < 20

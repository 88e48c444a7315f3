import meshdex
from meshdex_index.replica.view import View
from meshdex_index.search.graph_rerank import SHORTLIST_SIZE
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated


def test_each_of_a_crowd_of_copies_gets_a_value_without_meeting_all_others(tmp_path, monkeypatch):
    by_kind = {shape.family: stl_bytes(shape.mesh) for shape in generated(16)}
    copies = [meshdex.ModelFile(f"{n}.stl", by_kind["gear"]) for n in range(3 * SHORTLIST_SIZE)]
    met, nearest = [], View.nearest

    def counting(*asked):
        found = nearest(*asked)
        met.append(len(found[0]))
        return found

    monkeypatch.setattr(View, "nearest", counting)
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(copies)
        for kind in ("gear", "chair"):
            shapes.add(meshdex.ModelFile(f"{kind}.stl", by_kind[kind]), metadata={"kind": kind})
        assert [each.value for each in shapes.suggest("kind")] == ["gear"] * len(copies)
    assert max(met) < 2 * SHORTLIST_SIZE

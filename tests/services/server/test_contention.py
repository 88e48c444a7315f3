from concurrent.futures import ThreadPoolExecutor

from benchmarks.contention import counted_children, expensive_calls, stocked_server
from meshdex_workers import sandbox
from tests.models import generated


def test_every_kind_of_call_at_once_ends_with_no_more_children_than_workers():
    meshes = sorted((shape.mesh for shape in generated(16)), key=lambda mesh: len(mesh.faces))[:3]
    sandbox.stop_idle()
    with (
        counted_children() as counts,
        stocked_server(meshes, workers=2, compiles_first=False) as clients,
        ThreadPoolExecutor(64) as threads,
    ):
        calls = expensive_calls(*clients, meshes)
        many = [calls["read-only duplicates"], calls["compare"]] * 8
        for task in [threads.submit(call) for call in (*many, *calls.values())]:
            task.result()
    assert max(counts) == 2

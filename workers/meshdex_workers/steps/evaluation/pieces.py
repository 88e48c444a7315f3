"""Without labels: does a piece, a scan or a supported print of a stored shape find it first?"""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from meshdex_index.quality.results import MethodResult
from meshdex_index.search.method import Query
from meshdex_index.search.partial_match import PartialMethod, SurfaceQuery
from meshdex_index.search.scan_match import SCAN_METHODS, ScanQuery
from meshdex_shapes.errors import MeshError
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.scans.scan import Scan
from meshdex_workers import sandbox
from meshdex_workers.sandbox import placing
from meshdex_workers.steps.evaluation.snapshot import Snapshot

log = logging.getLogger("meshdex.evaluation")


def evaluate_partial(
    snapshot: Snapshot, method: PartialMethod, rows: Sequence[int], seed: int
) -> MethodResult:
    snapshot.use(method)
    finds, seconds = defaultdict(list), []
    for row in rows:
        snapshot.take_step()
        if not (model := snapshot.model(row)):
            continue
        own_seed = snapshot.seed_of(row, seed)
        try:
            made = sandbox.run(model.name, placing.describe_damaged, model, method.name, own_seed)
            for kind, described in made.items():
                began = time.perf_counter()
                first, transform = snapshot.first_placed(*_asked(method, described))
                seconds.append(time.perf_counter() - began)
                is_right = first == row
                if not is_right and first is not None and (hit := snapshot.model(first)):
                    asked = method.name, kind, own_seed, transform
                    is_right = sandbox.run(model.name, placing.is_twin, model, hit, *asked)
                finds[kind].append(is_right)
        except MeshError as error:
            log.warning("%s is left out of the evaluation: %s", snapshot.ids[row], error)
    shares = {kind: float(np.mean(each)) for kind, each in finds.items()}
    return MethodResult(seconds_per_query=float(np.mean(seconds or 0)), robustness=shares)


def _asked(method: PartialMethod, described: list[Surfels] | Scan) -> tuple[PartialMethod, Query]:
    if isinstance(described, Scan):
        return SCAN_METHODS[method.name], ScanQuery({}, scan=described)
    return method, SurfaceQuery({}, surfaces=described)

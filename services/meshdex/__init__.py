"""Search for 3D models by shape.

>>> with meshdex.open("parts.meshdex") as shapes:
...     shapes.add(["models/"])
...     hits = shapes.search("query.stl", k=10)
"""

from meshdex.client.api import compare, connect, features, open, read
from meshdex.client.collection import Collection
from meshdex.client.sync import SyncReport
from meshdex.messages import AddReport, Part, SearchResult, ShapePage
from meshdex.statuses import OverloadedError
from meshdex.tidying.values import TidyPlan, TidyReport, TidyStep
from meshdex_index.admin_values import Key, Usage, Write
from meshdex_index.families.values import Accepted, Family, Suggestion
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import (
    DuplicateGroup,
    Failure,
    FileWarning,
    Hit,
    Job,
    MatchedHole,
    RemovedShape,
    Schedule,
    Shape,
    Status,
)
from meshdex_shapes.comparison.result import Change, Comparison
from meshdex_shapes.errors import (
    AccessError,
    ConflictError,
    InputError,
    MeshdexError,
    MeshError,
    NotFoundError,
    UnavailableError,
)
from meshdex_shapes.features.values import Features, Hole, Pattern, Shaft
from meshdex_shapes.mesh import Mesh
from meshdex_workers.sandbox.model_inputs import ModelFile

__all__ = [
    "Accepted",
    "AccessError",
    "AddReport",
    "Change",
    "Collection",
    "Comparison",
    "ConflictError",
    "DuplicateGroup",
    "Evaluation",
    "Failure",
    "Family",
    "Features",
    "FileWarning",
    "Hit",
    "Hole",
    "InputError",
    "Job",
    "Key",
    "MatchedHole",
    "Mesh",
    "MeshError",
    "MeshdexError",
    "ModelFile",
    "NotFoundError",
    "OverloadedError",
    "Part",
    "Pattern",
    "RemovedShape",
    "Schedule",
    "SearchResult",
    "Shaft",
    "Shape",
    "ShapePage",
    "Status",
    "Suggestion",
    "SyncReport",
    "TidyPlan",
    "TidyReport",
    "TidyStep",
    "UnavailableError",
    "Usage",
    "Write",
    "compare",
    "connect",
    "features",
    "open",
    "read",
]

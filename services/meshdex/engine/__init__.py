"""The one engine behind Python, the command line, gRPC and the web page."""

from meshdex.engine.assemblies import AssemblyCalls
from meshdex.engine.evaluations import EvaluationCalls
from meshdex.engine.features import FeatureCalls
from meshdex.engine.jobs import JobCalls
from meshdex.engine.library import LibraryCalls
from meshdex.engine.operations import OperationCalls
from meshdex.engine.surveys import SurveyCalls
from meshdex.engine.sync import SyncCalls


class Engine(
    AssemblyCalls,
    FeatureCalls,
    LibraryCalls,
    SurveyCalls,
    JobCalls,
    SyncCalls,
    EvaluationCalls,
    OperationCalls,
):
    """Implements `meshdex.service.Service` on a database. It is safe to share between threads."""

"""Prometheus metrics. Those of ingestion come from the catalog, so they cover every worker."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any

from prometheus_client import Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from meshdex.server.access import Access
from meshdex.statuses import status_of
from meshdex_index.catalog import changes, collections, evaluations, jobs, shapes
from meshdex_index.catalog.connection import Catalog
from meshdex_index.database import Database
from meshdex_shapes.errors import AccessError, UnavailableError

CALL_SECONDS = Histogram(
    "meshdex_call_seconds",
    "How long calls take",
    ["call", "code"],
    buckets=(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)


def guarded(app: Any, access: Access) -> Callable[..., Any]:
    """The WSGI `app` that serves the metrics, behind the check of a key."""

    def answer(request: dict[str, Any], start: Callable[..., Any]) -> Any:
        try:
            access.check_metrics(request.get("HTTP_AUTHORIZATION", ""))
        except AccessError as error:
            status = HTTPStatus(status_of(error).http)
            start(f"{status.value} {status.phrase}", [("content-type", "text/plain")])
            return [str(error).encode()]
        except UnavailableError:  # no key can be checked, so say only that
            request = {**request, "QUERY_STRING": "name[]=meshdex_catalog_up"}
        return app(request, start)

    return answer


class CatalogMetrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        found: list[Metric] = []
        with contextlib.suppress(UnavailableError):
            found = self._read(self._database.catalog)
        yield GaugeMetricFamily("meshdex_catalog_up", "Whether the catalog answers", bool(found))
        yield from found

    def _read(self, catalog: Catalog) -> list[Metric]:
        by = ["collection"]
        added = CounterMetricFamily("meshdex_files_added", "Files indexed", labels=by)
        failed = CounterMetricFamily("meshdex_files_failed", "Files that failed", labels=by)
        size = GaugeMetricFamily("meshdex_shapes", "Shapes stored", labels=by)
        depth = GaugeMetricFamily("meshdex_queue_depth", "Items that wait for a worker", labels=by)
        lag = GaugeMetricFamily("meshdex_index_lag", "Changes not yet applied here", labels=by)
        drops = GaugeMetricFamily("meshdex_evaluation_drops", "Falls in the latest run", labels=by)
        scores = GaugeMetricFamily(
            "meshdex_evaluation_score", "The latest run", labels=[*by, "method", "measure"]
        )
        pending: Counter[int] = Counter()
        for job in jobs.with_work(catalog):
            pending[job.collection] += job.pending
        positions = {each.collection: each.position for each in self._database.replicas()}
        for row in collections.every(catalog):
            name = [row.name]
            added.add_metric(name, row.added)
            failed.add_metric(name, row.failed)
            size.add_metric(name, shapes.count(catalog, row.key))
            depth.add_metric(name, pending[row.key])
            if (position := positions.get(row.key)) is not None:
                lag.add_metric(name, changes.count_since(catalog, row.key, position))
            for run in evaluations.recent(catalog, row.key, 1):
                drops.add_metric(name, len(run.drops))
                for method, result in run.methods.items():
                    for measure, value in (result.robustness or vars(result.scores)).items():
                        scores.add_metric([*name, method, measure], value)
        return [added, failed, size, depth, lag, drops, scores]

"""Self-contained HTML pages, which run no script and load nothing."""

from meshdex_workers.report.duplicates import duplicates_report
from meshdex_workers.report.evaluation import evaluation_report

__all__ = ["duplicates_report", "evaluation_report"]

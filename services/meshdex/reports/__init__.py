"""Self-contained HTML pages, which run no script and load nothing."""

from meshdex.reports.duplicates import duplicates_report
from meshdex.reports.evaluation import evaluation_report

__all__ = ["duplicates_report", "evaluation_report"]

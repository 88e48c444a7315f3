"""An evaluation as one self-contained HTML page."""

from meshdex_workers.report.page import evaluation_report

__all__ = ["evaluation_report"]

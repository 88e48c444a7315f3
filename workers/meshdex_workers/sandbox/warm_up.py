"""Importing this loads the kernels of a query, so that a child started early has them ready."""

from meshdex_workers.sandbox.describing import check_renderer

check_renderer("builtin", ["shortlist"])

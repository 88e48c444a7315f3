"""Child processes for everything that parses a user's file, and the functions that run in them."""

from meshdex_workers.sandbox.children import run, run_each, start_early, stop_idle
from meshdex_workers.sandbox.environment import share_store_credentials

__all__ = ["run", "run_each", "share_store_credentials", "start_early", "stop_idle"]

"""Child processes for everything that parses a user's file, and the functions that run in them."""

from meshdex_workers.sandbox.children import run, run_each, start_early, stop_idle

__all__ = ["run", "run_each", "start_early", "stop_idle"]

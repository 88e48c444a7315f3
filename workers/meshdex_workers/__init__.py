"""The ingestion step, the processes that run it, and evaluation jobs."""

"""`duplicates` on 20,000 shapes beside the time to ingest them, and how many copies it finds."""

import tempfile
import time

import meshdex
from benchmarks.workspace import PLANTED_COPIES, library


def main() -> None:
    files = library()
    with tempfile.TemporaryDirectory() as db, meshdex.open(db) as shapes:
        began = time.perf_counter()
        added = shapes.add(files).added
        ingested = time.perf_counter()
        groups = shapes.duplicates()
        grouped = time.perf_counter()
    names = [{shape_id.replace("copy-", "") for shape_id in group.ids} for group in groups]
    found = sum(len(each) == 1 for each in names)
    print(f"Ingesting {added:,} shapes: {ingested - began:.1f} s")
    print(f"Grouping them: {grouped - ingested:.1f} s")
    print(f"{found:,} of {PLANTED_COPIES:,} planted copies found; {len(names) - found} others.")


if __name__ == "__main__":
    main()

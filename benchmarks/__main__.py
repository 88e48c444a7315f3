"""`make bench`: runs the named benchmarks, or all, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    *("quality", "ablation", "copies --rounds 2", "verdicts --seed 1", "assemblies"),
    *(
        "tolerances --seed 7",
        "changes --seed 9",
        "revisions",
        "comparing",
        "variants",
        "dimensions",
    ),
    *("surfaces kinds --seed 11", "surfaces speed"),
    *("features real", "features generated --seed 8", "features princeton", "features_cost"),
    *("kernels", "reading formats", "reading limits", "ingestion", "memory"),
    *("reading_step speed", "reading_step accuracy"),
    *("pieces accuracy", "pieces bunny", "pieces absent", "pieces growth", "pieces_cost"),
    *("found broken", "found regions", "found uploads", "found strangers", "found cost"),
    *("scans real", "scans boxes", "scans frames", "scans crowd", "scans cost"),
    *("duplicates", "search", "holes", "interfaces", "uploads", "waits"),
    *("finding", "families quality", "families speed", "families crowds", "contention", "tenants"),
    "cluster",
)
NAMES = list(dict.fromkeys(line.split()[0] for line in BENCHMARKS))

if not set(sys.argv[1:]) <= set(NAMES):
    sys.exit(f"choose from: {', '.join(NAMES)}")
for line in BENCHMARKS:
    name, *arguments = line.split()
    if name in (sys.argv[1:] or NAMES):
        print(f"\n## {line}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)

"""`make bench`: runs the named benchmarks, or all, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = {
    "quality": [],
    "ablation": [],
    "copies": [],
    "verdicts": [],
    "assemblies": [],
    "kernels": [],
    "reading": [],
    "ingestion": [],
    "duplicates": [],
    "search": [],
    "interfaces": [],
    "memory": [],
}

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"choose from: {', '.join(BENCHMARKS)}")
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *BENCHMARKS[name]], check=True)

import os
import subprocess
import sys

from tests.systems import only_on_linux

SCRIPT = """
import os, signal, numpy as np
from meshdex_index.replica.vectors import fit_centroids
from meshdex_index.search.methods import BEST
from meshdex_index.replica.replica import blank_index

def work():
    vectors = np.random.default_rng(0).integers(-99, 99, (1100, BEST.index.layout[1]), np.int8)
    blank_index(BEST.index, None).add(np.arange(len(vectors)), vectors)
    fit_centroids(vectors, 4)

work()
if not os.fork():
    signal.alarm(30)
    work()
    os._exit(0)
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@only_on_linux("fork")
def test_a_forked_child_can_use_faiss_after_its_parents_threads_have():
    subprocess.run(
        [sys.executable, "-c", SCRIPT], env={**os.environ, "OMP_NUM_THREADS": "2"}, check=True
    )

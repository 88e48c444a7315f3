import numpy as np
import pytest

from meshdex_index.replica.records import RecordCache
from meshdex_shapes.descriptors.gauges import DESCRIPTOR as GAUGES


@pytest.mark.parametrize("step", [1, 2, 500])
def test_records_come_from_the_file_however_densely_they_are_asked_for(tmp_path, step):
    stored = np.random.default_rng(0).random((6000, GAUGES.length))
    fingerprints, slots = np.arange(1, 9001), np.arange(0, 9000, step)
    filling = RecordCache(tmp_path, GAUGES, lambda _, asked: iter([(asked, stored[asked])]))
    filling.get(np.arange(6000), fingerprints)

    records, found = RecordCache(tmp_path, GAUGES, lambda *_: iter(())).get(slots, fingerprints)
    assert (found == (slots < 6000)).all()
    assert (records[found] == stored[slots[found]]).all()

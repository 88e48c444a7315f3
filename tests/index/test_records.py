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


def test_no_flipped_bit_of_a_record_goes_unnoticed(tmp_path):
    stored = np.random.default_rng(0).random((1, GAUGES.length))
    asked = np.array([0]), np.array([7])
    RecordCache(tmp_path, GAUGES, lambda *_: iter([(asked[0], stored)])).get(*asked)
    (path,) = tmp_path.iterdir()
    sound = path.read_bytes()
    for bit in range(8 * stored.nbytes):
        damaged = bytearray(sound)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        _, (is_found,) = RecordCache(tmp_path, GAUGES, lambda *_: iter(())).get(*asked)
        assert not is_found, bit

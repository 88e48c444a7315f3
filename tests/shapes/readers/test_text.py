import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.text import numbers
from tests.shapes.readers.bracket import (
    POLYGONS,
    TEXT_WRITERS,
    VERTICES,
    refusal,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.floats(-1e30, 1e30),
    st.sampled_from(["{!r}", "{:e}", "{:+.6f}", "{:.25f}", "{:.20E}", "{:g}"]),
)
def test_numbers_agree_with_python(value, spelling):
    word = spelling.format(value)
    assert numbers(word.encode())[0] == pytest.approx(float(word), rel=5e-16, abs=1e-280)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(-(10**15) + 1, 10**15 - 1), st.integers(-22, 22))
def test_up_to_fifteen_digits_are_rounded_correctly(digits, power):
    assert numbers(f"{digits}e{power}".encode())[0] == float(f"{digits}e{power}")


def test_other_spellings_of_numbers_are_read():
    assert numbers(b" .5\t5.\r-.5e1 1,5 1.5D+002 +7\n").tolist() == [0.5, 5, -5, 1.5, 150, 7]
    assert np.isnan(numbers(b"nan -nan(ind) Infinity 1.#QNAN0 -1.#IND00")).sum() == 5


@pytest.mark.parametrize("word", ["1.2.3", "1,2,3", "1e", "-", ".", "0x10", "1-2", "5mm", "−1"])
def test_a_word_is_never_read_as_the_number_that_it_starts_with(word):
    with pytest.raises(MeshError, match=re.escape(word)):
        numbers(f"1 {word} 2".encode())


@pytest.mark.parametrize("name", ["a.off", "a.obj", "ascii.stl", "ascii.ply"])
def test_a_bad_number_is_shown_with_its_line(name):
    content = TEXT_WRITERS[name](VERTICES, POLYGONS).replace(b"35.0", b"3x5", 1)
    line = content[: content.index(b"3x5")].count(b"\n") + 1
    assert re.match(f"line {line}: .*3x5", refusal(name, content))

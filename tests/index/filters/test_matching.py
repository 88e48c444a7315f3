import json
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.filters.language import parse
from meshdex_index.replica import columns
from meshdex_shapes.errors import InputError


def passing(values, where, alive=None):
    column = columns.MetadataColumn("x")
    columns.fill([column], [(slot, json.dumps({"x": v})) for slot, v in enumerate(values)])
    living = np.array(alive or [True] * len(values))
    return np.flatnonzero(columns.filter_mask({"x": column}, parse(where), living)).tolist()


@pytest.mark.parametrize(
    ("values", "where", "places"),
    [
        (["PLA", "pla ", "abs", ["Pla", "x"], None], "x=pla", [0, 1, 3]),
        (["PLA", "abs", None], "x!=pla", [1, 2]),
        (["a,b", "a", "c"], "x=a,b", [0, 1]),
        ([3, 3.0, "3", "003", 4], "x=3", [0, 1, 2]),
        ([7, 8], "x=007", []),
        ([4, 5], "x=4.0", [0]),
        (["12.50", "3"], "x=12.5", [0]),
        (["1.1", "1.10"], "x=1.10", [1]),
        ([True, False, 1], "x=TRUE", [0]),
        ([12345678901234567890, 12345678901234567891], "x=12345678901234567891", [1]),
        ([5, 20, 62, "n/a", "about 9"], "x=5..20", [0, 1]),
        ([5, 20, 62], ["x>5", "x<=62", "x<=30"], [1]),
        ([[1, 30], [10]], "x=5..20", [1]),
        (["8 g", "62g", "100 g"], "x<=9g", [0]),
        (["8 g", "62 g"], "x<=9", [0]),
        (["800 g", "1.1 kg", "3 lb"], "x<=1100g", [0, 1]),
        (["(3.50)", "2-", "−1", "$4"], "x<0", [0, 1, 2]),
        (["12,5", "1.234", "1 234,5"], "x>1000", [1, 2]),
        ([1.234, "12,5"], "x<2", [0]),
        ([12.4, 12.6], "x<12,5", [0]),
        (["2023-12-31", "2024-12-31", "2025-01-01"], "x>=2024", [1, 2]),
        (["2023-12-31", "2024-12-31", "2025-01-01"], {"x": {"max": 2024}}, [0, 1]),
        (["2024-01-31T23:00", "2024-02-01"], "x=2024-01", [0]),
        (["2024-01-31T23:00", "2024-02-01"], "x=Jan 31, 2024", [0]),
        (["2024-02-01T01:00+05:30", "2024-01-31 8:00 PM -05:00"], "x<2024-02", [0]),
        (["31.01.2024", "1 Feb 2024", "2023/12/01", "3-Mar-24"], "x<01.02.2024", [0, 2]),
        (["31/01/2024", "01/02/2024"], "x>=2024-02", [1]),
        (["1/31/2024", "1/2/2024"], "x>=2024-02", []),
        ([2023, 2025], "x>=2024", [1]),
        (["A", "b", "C", "n/a"], "x>=B", [1, 2]),
        ([{"a": 1}, None], "x=*", [0]),
    ],
)
def test_a_filter_passes_what_was_meant(values, where, places):
    assert passing(values, where) == places


@pytest.mark.parametrize(
    ("values", "where", "cause"),
    [
        ([8, 62], "x<=9g", "such as 8, have no unit"),
        ([8, 62], "x=8g", "have no unit"),
        ([8, 62, "n/a"], "x<=heavy", "heavy cannot be compared"),
        ([8, 62], "x=5-20", r"as 5\.\.20"),
        ([8, 62], "x=20..5", "nothing is >=20 and <=5"),
        ([8, 62], "x<1,234", "1234 or 1.234"),
        (["8 g", "1 kg"], "x<9", "give a unit"),
        (["8 g"], "x<9mm", "mm cannot be compared with g"),
        (["1,234"], "x<9", "decimal mark"),
        (["pla"], "x>5", "such as 'pla'"),
        (["01/02/2024"], "x>=2024-02", "'01/02/2024' may have the day or the month first"),
        (["2024-02-01"], "x>=01/02/2024", "day or the month first"),
        (["2024-02-01"], "x>=2024-13-01", "cannot be compared"),
        ([45322], "x>=2024", "spreadsheet"),
        ([45322], "x>=2024-01-01", "such as 45322"),
        ([45322], "x=2024-01-31", "such as 45322"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(values, where, cause):
    with pytest.raises(InputError, match=f"cannot filter on x: .*{cause}"):
        passing(values, where)


def test_values_that_no_shape_has_any_more_decide_nothing():
    assert passing(["8 g", "1 kg"], "x<9", alive=[True, False]) == [0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y"]),
)
def test_dates_keep_their_order_however_they_are_spelled(days, spelling):
    days = [*days, date(2024, 1, 31)]
    found = passing([day.strftime(spelling) for day in days], f"x>={days[0]}")
    assert found == [place for place, day in enumerate(days) if day >= days[0]]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.integers(0, 5) | st.lists(st.integers(0, 5)), max_size=12))
def test_a_column_agrees_with_testing_each_value(values):
    values = [0, *values]
    sets = [set(value if isinstance(value, list) else [value]) for value in values]
    for condition, wanted in ((2, {2}), ([1.0, "4"], {1, 4}), ({"min": 2, "max": 3}, {2, 3})):
        places = [place for place, held in enumerate(sets) if held & wanted]
        assert passing(values, {"x": condition}) == places
        assert passing(values, {"x": {"not": condition}}) == sorted({*range(len(sets))} - {*places})

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.filters.language import parse
from meshdex_shapes.errors import InputError


@pytest.mark.parametrize(
    ("typed", "as_json"),
    [
        ("material = pla", {"material": "pla"}),
        ('material=["a,b", "c"]', {"material": ["a,b", "c"]}),
        ('note="x<5"', {"note": "x<5"}),
        ("grams=5..20", {"grams": {"min": "5", "max": "20"}}),
        (["grams>5", "grams ≤ 20"], {"grams": {"over": "5", "max": "20"}}),
        ("made=31/01/2024..", {"made": {"min": "31/01/2024"}}),
        ("path=../a", {"path": "../a"}),
        ("url=http://host/?a=b", {"url": "http://host/?a=b"}),
        ("material!=pla", {"material": {"not": "pla"}}),
        ("not grams<5", {"grams": {"not": {"under": "5"}}}),
        ("not family=*", {"family": {"exists": False}}),
        ("notes=*", {"notes": {"exists": True}}),
        (["material=pla", '{"material": "abs"}'], {"material": ["pla", "abs"]}),
    ],
)
def test_typed_filters_and_json_mean_the_same(typed, as_json):
    assert parse(typed) == parse(as_json)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("pla", "is no filter"),
        ("grams<=", "is no filter"),
        ("grams=>5", "second sign"),
        ("material=pla grams<5", "second sign"),
        ([3], "is no filter"),
        ({"a": {"min": True}}, "must be a value"),
        ({"a": None}, "must be a value"),
        ([f"key{n}=1" for n in range(33)], "at most 32 keys"),
    ],
)
def test_what_cannot_be_meant_is_refused(where, cause):
    with pytest.raises(InputError, match=cause):
        parse(where)


@settings(derandomize=True, deadline=None)
@given(st.text('a1 ,.=<>!"[]{}:*', max_size=12))
def test_any_text_is_parsed_or_refused(text):
    try:
        assert all(condition.key for condition in parse(f"a{text}"))
    except InputError as error:
        assert "filter" in str(error)

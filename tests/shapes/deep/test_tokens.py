import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.deep.tokens import batch, picture_tokens, text_tokens
from meshdex_shapes.deep.words import plain_words
from meshdex_shapes.errors import InputError


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(st.integers(7, 14), st.floats(0, 1)), min_size=1, max_size=4))
def test_each_patch_is_either_live_or_counted_among_the_frozen(pictures):
    rng = np.random.default_rng(0)
    inked = [rng.random((side, side)) < share for side, share in pictures]
    inputs = batch([picture_tokens(np.kron(~each, np.ones((16, 16), "f"))) for each in inked])
    assert (inputs["content"] == 0).all(axis=1).sum() == sum(each.sum() for each in inked)
    counts = np.exp(inputs["bias"][:, 0, 0]).sum(axis=1)
    assert counts == pytest.approx([each.size + 9 for each in inked])
    assert inputs["padded"].ravel()[inputs["packed"]].tolist() == [*range(len(inputs["content"]))]
    assert inputs["positions"].sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("length", [1, 20, 63])
def test_the_words_their_end_and_the_last_token_are_live(length):
    inputs = batch([text_tokens([7] * length)])
    assert inputs["content"][: length + 1].tolist() == [7] * length + [1]
    assert inputs["positions"][-1].argmax() == 63
    assert np.exp(inputs["bias"][0, 0, 0]).sum() == 64


@pytest.mark.parametrize("text", ["Office Chair", " office_chair!\n", "OFFICE\u00a0-\u00a0chair."])
def test_case_spacing_and_punctuation_play_no_part(text):
    assert plain_words(text) == "office chair"


@pytest.mark.parametrize(
    ("text", "cause"), [("?!", "no words"), ("椅子", "English"), ("a" * 201, "limit is 200")]
)
def test_a_text_with_no_words_or_too_many_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        plain_words(text)

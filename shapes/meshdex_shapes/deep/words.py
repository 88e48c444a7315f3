"""From what a person types to numbers in the network's vocabulary."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from meshdex_shapes.deep.model import TEXT_LENGTH
from meshdex_shapes.errors import InputError

MAX_CHARACTERS = 200

# The network learned from text in lower case with its punctuation deleted. Marks that join words
# become spaces instead, so that "office_chair" and "mug,cup" keep their words.
_DELETED = re.compile(r"['\u2019]|(?<=\d)[.,](?=\d)")
_BETWEEN_WORDS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Words:
    """A query. Like a file, it has a name by which a failure is reported."""

    text: str
    name = "the words"


def plain_words(text: str) -> str:
    """The text as the network learned to read it. Raises InputError if too long or wordless."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters: the limit is {MAX_CHARACTERS}")
    lower = unicodedata.normalize("NFKC", text).lower()
    if not re.search("[a-z0-9]", lower):
        raise InputError(f"the text {text!r} has no words that the model can read: write English")
    return _BETWEEN_WORDS.sub(" ", _DELETED.sub("", lower)).strip()


def word_numbers(text: str, vocabulary: Path) -> list[int]:
    """Raises InputError where the network would not see all of the text."""
    numbers: list[int] = _tokeniser(vocabulary).encode(plain_words(text))
    if len(numbers) >= TEXT_LENGTH:
        raise InputError(
            f"the text has {len(numbers)} pieces of words: the limit is {TEXT_LENGTH - 1}"
        )
    return numbers


@cache
def _tokeniser(vocabulary: Path) -> Any:
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_proto=vocabulary.read_bytes())
    except RuntimeError as error:
        raise InputError(f"{vocabulary} cannot be read: download it again") from error

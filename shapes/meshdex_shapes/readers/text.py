"""The number tokeniser that every text format shares.

Positions are unsigned where they index the text, so that Numba does not test for wrap-around.
"""

import json
import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import scan_kernel

Text = NDArray[np.uint8]

LINE_FEED, CARRIAGE_RETURN, SPACE, HASH, PLUS, COMMA, MINUS, DOT, ZERO = b"\n\r #+,-.0"
_E, _D, _N, _A, _I, _F = b"ednaif"
LOWER_CASE = 32  # the bit that turns a capital into a small letter

_LAST_LINE = re.compile(rb"[^\r\n]*+\Z|[\0-\x20]*+\Z")

_LARGEST_POWER = 308
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_LARGEST_POWER + 1)])
_FULL_MANTISSA = 10**17  # one more digit still fits in an int64


def as_utf8(content: bytes) -> bytes:
    """Text in any Unicode encoding, as bytes in which ASCII means ASCII."""
    if (encoding := json.detect_encoding(content)) != "utf-8":
        content = content.decode(encoding, "replace").encode()
    if content.isascii():
        return content
    # No-break spaces come from web pages, and inner byte order marks from joining files.
    return content.replace("\u00a0".encode(), b" ").replace("\ufeff".encode(), b" ")


def as_array(content: bytes) -> Text:
    """The read-only view that kernels take."""
    return np.frombuffer(content, np.uint8)


def numbers(content: bytes) -> NDArray[np.float64]:
    """All of a text that holds only numbers and white space."""
    values, end = leading_numbers(content, 0)
    if end < len(content):
        word = content[end : end + 40].split()[0].decode(errors="replace")
        raise MeshError(f"has {word!r} where a number should be")
    return values


def leading_numbers(content: bytes, start: int) -> tuple[NDArray[np.float64], int]:
    """The numbers from `start` up to the first other word, and that word's position."""
    text = as_array(content)
    values = np.empty(_count_words(text, start))
    count, end = _fill(text, start, values)
    return values[:count], end


def fault_at(content: bytes, at: int, expected: str) -> MeshError:
    """The refusal for a text that does not go on as expected at a position."""
    if _LAST_LINE.match(content, at):
        return MeshError(f"is cut short (truncated): it ends where {expected} should be")
    breaks = max(content.count(b"\n", 0, at), content.count(b"\r", 0, at))
    start = max(content.rfind(b"\n", 0, at), content.rfind(b"\r", 0, at), at - 60, -1) + 1
    line = content[start : at + 60].splitlines()[0].decode(errors="replace").strip()
    return MeshError(f"line {breaks + 1}: expected {expected}, found {line!r}")


@scan_kernel
def peek(text: Text, at: int) -> int:
    """The byte at a position. The text seems to go on with line feeds."""
    return np.int64(text[np.uint64(at)]) if at < len(text) else LINE_FEED  # type: ignore[return-value]


@scan_kernel
def ends_line(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)


@scan_kernel
def line_end(text: Text, at: int) -> int:
    while not ends_line(peek(text, at)):
        at += 1
    return at


@scan_kernel
def word_end(text: Text, at: int) -> int:
    while peek(text, at) > SPACE:
        at += 1
    return at


@scan_kernel
def skip_blanks(text: Text, at: int) -> int:
    """Past spaces and control characters, within the line."""
    byte = peek(text, at)
    while byte <= SPACE and not ends_line(byte):
        at += 1
        byte = peek(text, at)
    return at


@scan_kernel
def skip_space(text: Text, at: int) -> int:
    """To the next word, on whichever line."""
    while at < len(text) and peek(text, at) <= SPACE:
        at += 1
    return at


@scan_kernel
def skip_comments(text: Text, at: int) -> int:
    """To the next word that is not in a # comment."""
    at = skip_space(text, at)
    while peek(text, at) == HASH:
        at = skip_space(text, line_end(text, at))
    return at


@scan_kernel
def integer(text: Text, at: int) -> tuple[int, int]:
    """An optionally signed run of digits and its end, which is `at` where there is none."""
    sign = peek(text, at)
    first = end = at + 1 if sign in (MINUS, PLUS) else at
    value = 0
    digit = peek(text, end) - ZERO
    while 0 <= digit <= 9:
        value = 10 * value + digit
        end += 1
        digit = peek(text, end) - ZERO
    if not 0 < end - first <= 18:
        return 0, at
    return -value if sign == MINUS else value, end


@scan_kernel
def number(text: Text, at: int) -> tuple[float, int]:
    """A word's value and its end, which is `at` where the word is no number.

    Correctly rounded up to 15 digits, and within two units in the last place beyond. Takes a
    decimal comma, Fortran's D exponent, and C libraries' spellings of NaN and infinity (as NaN).
    """
    sign = peek(text, at)
    first = end = at + ((sign == MINUS) | (sign == PLUS))
    mantissa = exponent = 0
    byte = peek(text, end)
    while 0 <= byte - ZERO <= 9:
        if mantissa < _FULL_MANTISSA:
            mantissa = 10 * mantissa + (byte - ZERO)
        else:
            exponent += 1
        end += 1
        byte = peek(text, end)
    if byte in (DOT, COMMA):
        first += 1
        end += 1
        byte = peek(text, end)
        while 0 <= byte - ZERO <= 9:
            if mantissa < _FULL_MANTISSA:
                mantissa = 10 * mantissa + (byte - ZERO)
                exponent -= 1
            end += 1
            byte = peek(text, end)
    if byte > SPACE or end == first:
        letter, second, third = (
            byte | LOWER_CASE,
            peek(text, end + 1) | LOWER_CASE,
            peek(text, end + 2) | LOWER_CASE,
        )
        if end == first:
            is_nan = (letter == _N) & (second == _A) & (third == _N)
            is_infinite = (letter == _I) & (second == _N) & (third == _F)
            return np.nan, word_end(text, end) if is_nan | is_infinite else at
        if byte == HASH and peek(text, end - 1) in (DOT, COMMA):
            return np.nan, word_end(text, end)  # 1.#QNAN, -1.#IND, 1.#INF
        if letter in (_E, _D):
            power, power_end = integer(text, end + 1)
            if power_end > end + 1:
                exponent += power
                end = power_end
                byte = peek(text, end)
        if byte > SPACE and byte != HASH:
            return np.nan, at
    scale = _POWERS_OF_TEN[np.uint64(min(abs(exponent), _LARGEST_POWER))]
    value = mantissa / scale if exponent < 0 else mantissa * scale
    return -value if sign == MINUS else value, end


@scan_kernel
def _count_words(text: Text, start: int) -> int:
    """At least the number of words from `start` on. The loop vectorises."""
    words = 1
    for at in range(start + 1, len(text)):
        words += (text[np.uint64(at)] > SPACE) & (text[np.uint64(at - 1)] <= SPACE)
    return words


@scan_kernel
def _fill(text: Text, start: int, values: NDArray[np.float64]) -> tuple[int, int]:
    count = 0
    at = skip_space(text, start)
    while at < len(text) and count < len(values):
        value, end = number(text, at)
        if end == at:
            break
        values[count] = value
        count += 1
        at = skip_space(text, end)
    return count, at

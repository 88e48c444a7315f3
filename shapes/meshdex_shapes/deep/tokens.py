"""The network's inputs, with only those tokens live that carry news.

Half the patches of a view are blank, and most of a text is padding. Such a token is frozen: the
others still attend to it, but its keys and values are constants of the graph, and cost no product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from meshdex_shapes.deep.model import PATCH, TEXT_LENGTH, TRAINED_SIDE

Batch = dict[str, np.ndarray]

END_OF_TEXT = 1

# In training, the network set some positions aside as scratch space. The embeddings of the first
# four are ten times as long as the others, and resampling would smear them over the picture. The
# rest gather the whole picture in the later layers. Each gets a blank token of its own.
_REGISTERS = np.array([41, 55, 153, 167])
_SCRATCH_PATCHES = np.r_[_REGISTERS, 2, 170, 25, 16, 184]

# Likewise, the positions of the padding that the text half works in. It answers in the last.
_SCRATCH_PADDING = np.r_[15, 19:22, 24, 26:29, 34, 38, 40:43, 45:48, 50, 51, 54, 56, 59, 63]

# A patch is blank if it holds less ink than this many black pixels.
_FAINT = 1.0

_NEVER = -1e4  # added to a score of attention


@dataclass(frozen=True, eq=False)
class Tokens:
    """One picture or text.

    Attributes:
        content: (n, 3 × 16²) colour patches from 0 to 1, or (n,) numbers in the vocabulary.
        positions: (n, trained positions) how much of each position embedding a token gets.
        frozen: (n, kinds) marks each token that the graph has a frozen stand-in for, by kind.
    """

    content: np.ndarray
    positions: NDArray[np.float32]
    frozen: NDArray[np.bool_]


def picture_tokens(picture: NDArray[np.float32]) -> Tokens:
    """Cut a square picture on white, grey from 0 to 1, into the patches that it is made of."""
    patches = _patches(np.dstack([picture] * 3))
    is_blank = (1 - patches).sum(axis=1, keepdims=True) < 3 * _FAINT
    scratch = (0, len(_SCRATCH_PATCHES)), (0, 0)
    return Tokens(
        np.pad(patches, scratch, constant_values=1),
        _positions(len(picture) // PATCH),
        np.pad(is_blank, scratch),
    )


def photo_tokens(photo: Image.Image) -> Tokens:
    """Squeeze a picture into a square and cut that into patches, as in the network's training."""
    square = photo.resize((PATCH * TRAINED_SIDE,) * 2, Image.Resampling.BICUBIC).convert("RGB")
    patches = _patches(np.asarray(square, np.float32) / np.float32(255))
    count = len(patches)
    return Tokens(patches, np.eye(count, dtype=np.float32), np.zeros((count, 1), np.bool_))


def text_tokens(numbers: Sequence[int]) -> Tokens:
    """Pad fewer than 64 numbers in the vocabulary to the length that the network takes."""
    content = np.full(TEXT_LENGTH, END_OF_TEXT)
    content[: len(numbers)] = numbers
    is_idle = np.arange(TEXT_LENGTH) > len(numbers)
    is_idle[_SCRATCH_PADDING] = False
    return Tokens(content, np.eye(TEXT_LENGTH, dtype=np.float32), np.diag(is_idle))


def batch(sequences: Sequence[Tokens], freeze: bool = True) -> Batch:
    """The graph's inputs: the live tokens of all sequences, one after another.

    Attention alone needs the sequences side by side, at one length. `padded` lays the tokens out
    for it, `attended` adds the frozen ones, and `packed` picks the results out again. `bias`
    makes a frozen token count once for each that it stands for.
    """
    live = [~(each.frozen.any(axis=1) & freeze) for each in sequences]
    lengths = np.array([each.sum() for each in live])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(is_token.shape, np.int64)
    padded[is_token] = np.arange(lengths.sum())
    frozen = np.array([each.frozen.sum(axis=0) for each in sequences])
    frozen = frozen if freeze else frozen[:, :0]
    counts = np.hstack([is_token, frozen])
    bias = np.where(counts, np.log(counts.clip(min=1)), _NEVER).astype(np.float32)[:, None]
    pairs = list(zip(sequences, live, strict=True))
    return {
        "content": np.concatenate([each.content[kept] for each, kept in pairs]),
        "positions": np.concatenate([each.positions[kept] for each, kept in pairs]),
        "padded": padded,
        "attended": np.hstack([padded, lengths.sum() + np.indices(frozen.shape)[1]]),
        "packed": np.flatnonzero(is_token),
        "bias": np.repeat(bias[:, None], lengths.max(), axis=2),
        "pooled": bias[..., : lengths.max()],
    }


def _patches(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    side = len(colours) // PATCH
    cut = colours.reshape(side, PATCH, side, PATCH, 3)
    return cut.transpose(0, 2, 4, 1, 3).reshape(side**2, -1)


@cache
def _positions(side: int) -> NDArray[np.float32]:
    """(side² + scratch, 14²) from the trained square of positions to another, bicubically."""
    centres = (np.arange(side) + 0.5) * TRAINED_SIDE / side - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    apart = np.abs(taps - centres[:, None])
    near, far = (1.25 * apart - 2.25) * apart**2 + 1, -0.75 * (apart - 1) * (apart - 2) ** 2
    mix = np.zeros((side, TRAINED_SIDE), np.float32)
    places = (np.arange(side)[:, None], taps.clip(0, TRAINED_SIDE - 1))
    np.add.at(mix, places, np.where(apart < 1, near, far))
    trained = np.eye(TRAINED_SIDE**2, dtype=np.float32)
    ordinary = trained.copy()
    ordinary[_REGISTERS] = trained[_REGISTERS - 1]
    return np.vstack([np.kron(mix, mix) @ ordinary, trained[_SCRATCH_PATCHES]])

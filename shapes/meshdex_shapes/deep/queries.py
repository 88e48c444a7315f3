"""From words, a picture or a sketch to the arrays that stored shapes are compared with.

Words and sketches name a kind of thing, and give a `probe`: its product with a stored view says how
well that shows it. A picture shows one thing, and gives its whitened embedding as `view`, with its
`outline`.
"""

from typing import Protocol

import numpy as np
from PIL import Image

from meshdex_shapes.deep.network import embed_pictures, embed_text
from meshdex_shapes.deep.outlines import outline_of
from meshdex_shapes.deep.subjects import Subject, cluttered_subject, plain_subject
from meshdex_shapes.deep.whitening import Floats, frozen_whitening, unit
from meshdex_shapes.deep.words import Words
from meshdex_shapes.pictures.reading import read_picture

Arrays = dict[str, np.ndarray]

_UNCUT_WEIGHT = 0.5


class PictureFile(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def content(self) -> bytes: ...


def describe_words(words: Words, model: str) -> Arrays:
    embedding, whitening = embed_text(words.text, model), frozen_whitening()
    return {"probe": whitening.probe(embedding), "baseline": embedding @ whitening.mean}


def describe_picture(file: PictureFile, model: str) -> Arrays:
    picture = read_picture(file.name, file.content)
    subject, whitening = plain_subject(picture, file.name), frozen_whitening()
    if subject is None:
        return _describe_cluttered(picture, model)
    if subject.ink is not None:
        # A wire fence is made of lines too, so the network has the last word.
        drawn = embed_pictures([subject.as_drawing()], model)[0]
        if drawn @ unit(whitening.sketch) > drawn @ unit(whitening.mean):
            return {"probe": whitening.probe(unit(drawn - whitening.sketch))}
    return {"view": _view(subject, model), "outline": outline_of(subject.cover)}


def _describe_cluttered(picture: Image.Image, model: str) -> Arrays:
    """The cut may have lost parts of the object, so all that lies in its box counts too."""
    subject = cluttered_subject(picture)
    uncut = Subject(subject.colours, np.ones_like(subject.cover)).as_object()
    around = unit(frozen_whitening().whiten(embed_pictures([uncut], model)[0]))
    view = unit(_view(subject, model) + _UNCUT_WEIGHT * around)
    return {"view": view, "outline": outline_of(subject.cover)}


def _view(subject: Subject, model: str) -> Floats:
    """The stored views may show the other side, so the mirror image counts as much."""
    grey = subject.as_object()
    both = frozen_whitening().whiten(embed_pictures([grey, grey[:, ::-1]], model))
    return unit(both.mean(axis=0))

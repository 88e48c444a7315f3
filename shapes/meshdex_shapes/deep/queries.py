"""From words, a picture or a sketch to the arrays that stored shapes are compared with.

Words and sketches name a kind of thing, and give a `probe`: its product with a stored view says how
well that shows it. A picture shows one thing, and gives its whitened embedding as `view`, with its
`outline` if the background is plain.
"""

import numpy as np
from PIL import Image

from meshdex_shapes.deep.network import embed_photos, embed_pictures, embed_text
from meshdex_shapes.deep.outlines import outline_of
from meshdex_shapes.deep.subjects import Subject, plain_subject
from meshdex_shapes.deep.whitening import Floats, frozen_whitening, unit
from meshdex_shapes.deep.words import Words
from meshdex_shapes.pictures import Picture
from meshdex_shapes.pictures.reading import read_picture

Arrays = dict[str, np.ndarray]

_MIDDLE = 0.75  # of a photo's shorter side


def describe_words(words: Words, model: str) -> Arrays:
    embedding, whitening = embed_text(words.text, model), frozen_whitening()
    return {"probe": whitening.probe(embedding), "baseline": embedding @ whitening.mean}


def describe_picture(query: Picture, model: str) -> Arrays:
    picture = read_picture(query.name, query.content, query.box)
    subject, whitening = plain_subject(picture, query.name), frozen_whitening()
    opaque = picture.convert("RGB")
    if subject is None:
        # Stored views are grey, and people put what they mean in the middle.
        grey = opaque.convert("L")
        return {"view": _photo_view([opaque, grey, _middle(grey)], model)}
    if subject.ink is not None:
        # A wire fence is made of lines too, so the network has the last word.
        drawn = embed_pictures([subject.as_drawing()], model)[0]
        if drawn @ unit(whitening.sketch) > drawn @ unit(whitening.mean):
            return {"probe": whitening.probe(unit(drawn - whitening.sketch))}
    view = _cut_view(subject, model)
    if picture.getchannel("A").getextrema() == (255, 255):
        # The cut may have taken a shadow for the object, or a pale part for the background.
        view = unit(view + _photo_view([opaque], model))
    return {"view": view, "outline": outline_of(subject.cover)}


def _photo_view(photos: list[Image.Image], model: str) -> Floats:
    """What the photos have in common, less what any photo has."""
    whitening = frozen_whitening()
    return unit(unit((embed_photos(photos, model) - whitening.scene) @ whitening.basis).sum(axis=0))


def _middle(photo: Image.Image) -> Image.Image:
    side = max(round(_MIDDLE * min(photo.size)), 1)
    left, top = (photo.width - side) // 2, (photo.height - side) // 2
    return photo.crop((left, top, left + side, top + side))


def _cut_view(subject: Subject, model: str) -> Floats:
    """The stored views may show the other side, so the mirror image counts as much."""
    grey = subject.as_object()
    both = frozen_whitening().whiten(embed_pictures([grey, grey[:, ::-1]], model))
    return unit(both.mean(axis=0))

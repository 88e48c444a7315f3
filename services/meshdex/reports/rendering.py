"""Fills a template, with users' text escaped and pictures inlined."""

import base64
from collections.abc import Callable
from functools import cache

import jinja2

from meshdex_shapes.errors import MeshdexError

# A PNG for a shape's id, shown up to 160 pixels wide. It may raise for a shape that is gone.
Thumbnail = Callable[[str], bytes]


def render(template: str, thumbnail: Thumbnail, **values: object) -> str:
    @cache
    def picture(shape: str) -> str | None:
        try:
            return "data:image/png;base64," + base64.b64encode(thumbnail(shape)).decode()
        except MeshdexError:
            return None

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=_percent, duration=_duration, thousands="{:,}".format)
    return environment.get_template(template).render(picture=picture, **values)


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}".replace("-", "−")


def _duration(seconds: float) -> str:
    if not seconds:
        return "–"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.2f} ms"

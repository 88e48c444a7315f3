import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures.reading import read_picture

FLAG = Image.new("RGB", (128, 64), "white")
FLAG.paste("red", (0, 0, 32, 32))

# The flag, stored on its side with an orientation that turns it back, as a phone does.
HEIC = Path(__file__).with_name("turned.heic").read_bytes()


def saved(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def difference(content, expected=FLAG):
    found = read_picture("flag.png", content)
    assert (found.mode, found.size) == ("RGBA", expected.size)
    return np.abs(np.asarray(found, float) - expected.convert("RGBA")).mean()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF"])
def test_a_picture_is_turned_as_its_exif_data_say_whatever_its_suffix(kind):
    exif = Image.Exif()
    exif[274] = 6
    assert difference(saved(FLAG.transpose(Image.Transpose.ROTATE_90), kind, exif=exif)) < 3


def test_a_phone_s_heic_is_turned_once():
    assert difference(HEIC) < 3


@pytest.mark.parametrize(("mode", "kind"), [("P", "GIF"), ("RGB", "BMP"), ("CMYK", "JPEG")])
def test_other_modes_give_the_same_colours(mode, kind):
    assert difference(saved(FLAG.convert(mode), kind)) < 3


def test_sixteen_bit_grey_is_scaled():
    grey = FLAG.convert("L")
    assert difference(saved(Image.fromarray(np.asarray(grey, np.uint16) * 257), "PNG"), grey) == 0


def test_a_large_picture_is_made_smaller():
    assert read_picture("a.jpg", saved(FLAG.resize((4096, 2048)), "JPEG")).size == (1024, 512)


def test_too_many_pixels_are_refused_before_any_is_decoded():
    small = saved(FLAG, "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + small[24:29]
    with pytest.raises(InputError, match=r"20,000 × 20,000 pixels: the limit is 210,000,000"):
        read_picture(
            "a.png", small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
        )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(["PNG", "JPEG", "WEBP", "HEIC"]), st.floats(0, 0.7))
def test_a_file_that_is_cut_short_is_refused_by_name(kind, share):
    content = HEIC if kind == "HEIC" else saved(FLAG, kind)
    with pytest.raises(InputError, match=r"^flag\.png.*(damaged|no picture)"):
        read_picture("flag.png", content[: int(share * len(content))])

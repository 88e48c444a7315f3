import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile

from meshdex_shapes.errors import InputError
from meshdex_shapes.pictures.png_bands import png_bands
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


def png(size, depth, colour_type, lines, interlace=0, before=(), after=()):
    header = struct.pack(">IIBBBBB", *size, depth, colour_type, 0, 0, interlace)
    packed = zlib.compress(lines, 1)
    pixels = [(b"IDAT", packed[:9]), (b"IDAT", packed[9:])]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [(b"IHDR", header), *before, *pixels, *after, (b"IEND", b"")]
    )


@pytest.mark.parametrize(
    ("depth", "colour_type", "channels"),
    [
        *((depth, colour_type, 1) for depth in (1, 2, 4, 8) for colour_type in (0, 3)),
        *((depth, *kind) for depth in (8, 16) for kind in ((2, 3), (4, 2), (6, 4))),
    ],
)
def test_the_bands_of_a_png_are_what_pillow_decodes(depth, colour_type, channels):
    random = np.random.default_rng(depth)
    lines = random.integers(256, size=(40, 1 + (13 * channels * depth + 7) // 8), dtype=np.uint8)
    lines[:, 0] %= 5  # every filter
    palette = [(b"PLTE", random.bytes(3 << depth)), (b"tRNS", b"\x80")] if colour_type == 3 else []
    content = png((13, 40), depth, colour_type, lines.tobytes(), before=palette)
    bands = png_bands(Image.open(io.BytesIO(content)), content, 3)
    found = np.vstack([np.asarray(band.convert("RGBA")) for band in bands])
    assert np.array_equal(found, Image.open(io.BytesIO(content)).convert("RGBA"))


def test_a_large_png_is_never_decoded_whole(monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    lines = (b"\0" + b"\x80\x80" * 2048 + b"\xff\xff" * 2048) * 1024
    content = png((4096, 1024), 16, 0, lines, after=[(b"eXIf", exif.tobytes()[6:])])
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    picture = read_picture("a.png", content)
    assert picture.size == (256, 1024)
    assert [picture.getpixel((9, row))[0] for row in (9, 1000)] == [128, 255]
    with pytest.raises(InputError, match="damaged"):
        read_picture("a.png", content[: len(content) // 2])


def test_a_large_picture_of_another_format_is_reduced_in_bands():
    large = FLAG.resize((4224, 2112), Image.Resampling.NEAREST).convert("P")
    assert difference(saved(large, "BMP"), FLAG.resize((1024, 512), Image.Resampling.NEAREST)) < 1


@pytest.mark.parametrize(
    ("size", "interlace", "cause"),
    [
        ((20_000, 20_000), 0, "20,000 × 20,000 pixels: the limit is 210,000,000"),
        ((100_000_000, 1), 0, "65,535 a side"),
        ((9_000, 9_000), 1, "past 65,000,000 in all, save it as JPEG"),
    ],
)
def test_too_many_pixels_are_refused_before_any_is_decoded(size, interlace, cause):
    with pytest.raises(InputError, match=cause):
        read_picture("a.png", png(size, 8, 0, b"", interlace))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(["PNG", "JPEG", "WEBP", "HEIC"]), st.floats(0, 0.7))
def test_a_file_that_is_cut_short_is_refused_by_name(kind, share):
    content = HEIC if kind == "HEIC" else saved(FLAG, kind)
    with pytest.raises(InputError, match=r"^flag\.png.*(damaged|no picture)"):
        read_picture("flag.png", content[: int(share * len(content))])


def test_a_box_is_in_the_pixels_of_the_upright_picture_however_large_that_is():
    picture = Image.new("RGB", (4400, 2200), "blue")
    picture.paste("red", (0, 0, 2200, 2200))
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise puts the red half on top
    picture.save(buffer := io.BytesIO(), "JPEG", exif=exif)
    part = read_picture("a.jpg", buffer.getvalue(), (-50, 100, 9000, 2100))
    assert part.width / part.height == pytest.approx(1.1, abs=0.01)
    assert np.asarray(part)[..., 0].min() > 240
    for box in (0.1, 0.1, 0.9, 0.9), (3000, 0, 4000, 500), (500, 500, 100, 100):
        with pytest.raises(InputError, match="which has 2200 × 4400 pixels"):
            read_picture("a.jpg", buffer.getvalue(), box)

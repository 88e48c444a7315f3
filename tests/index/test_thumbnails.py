import os

import pytest

from meshdex_index import store
from meshdex_index.thumbnails import Thumbnails

FILE, OTHER = "a" * 64, "b" * 64


def kept(tmp_path):
    return [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_picture_is_drawn_once_for_each_file_and_recipe(tmp_path):
    thumbnails = Thumbnails(tmp_path)
    assert thumbnails.get(FILE, "small", lambda: b"first") == b"first"
    assert thumbnails.get(FILE, "small", lambda: b"again") == b"first"
    assert thumbnails.get(FILE, "large", lambda: b"large") == b"large"
    assert thumbnails.get(OTHER, "small", lambda: b"other") == b"other"


@pytest.mark.parametrize("damage", [b"", bytes(4), bytes(9), b"firs"])
def test_a_damaged_picture_is_drawn_and_kept_again(tmp_path, damage):
    thumbnails = Thumbnails(tmp_path)
    thumbnails.get(FILE, "", lambda: b"first")
    kept(tmp_path)[0].write_bytes(damage)
    assert thumbnails.get(FILE, "", lambda: b"second") == b"second"
    assert thumbnails.get(FILE, "", lambda: b"third") == b"second"


def test_pictures_come_without_a_folder_or_room_to_keep_them(tmp_path, monkeypatch):
    (tmp_path / "taken").touch()
    assert Thumbnails(tmp_path / "taken").get(FILE, "", lambda: b"drawn") == b"drawn"
    monkeypatch.setattr(store, "_RESERVED_BYTES", 1 << 60)
    assert Thumbnails(tmp_path).get(FILE, "", lambda: b"drawn") == b"drawn"
    assert kept(tmp_path) == [tmp_path / "taken"]


def test_the_room_is_bounded_even_for_the_bodies_of_one_file(tmp_path):
    thumbnails = Thumbnails(tmp_path, most_bytes=256 * 250)
    for body in range(1500):
        thumbnails.get(FILE, str(body), lambda: bytes(100))
    assert 0.7 < sum(path.stat().st_size for path in kept(tmp_path)) / thumbnails.most_bytes <= 1


def test_a_sweep_is_due_after_a_while_and_keeps_what_is_in_use(tmp_path):
    thumbnails = Thumbnails(tmp_path)
    for file in (FILE, OTHER):
        thumbnails.get(file, "", lambda: b"drawn")
    assert not thumbnails.is_sweep_due()
    os.utime(tmp_path, (0, 0))
    assert thumbnails.is_sweep_due()
    thumbnails.sweep(lambda hashes: {OTHER} & set(hashes))
    assert [path.stem for path in kept(tmp_path)] == [OTHER] and not thumbnails.is_sweep_due()

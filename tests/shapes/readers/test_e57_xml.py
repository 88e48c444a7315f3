import struct

import pytest

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.clouds import read_cloud
from tests.shapes.readers.bracket import FILES

SCAN = (FILES / "more" / "e57_quaternion_xyzw.e57").read_bytes()


def checksum(page):
    """CRC-32C."""
    value = 0xFFFFFFFF
    for byte in page:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return struct.pack(">I", value ^ 0xFFFFFFFF)


def scan_with(old, new):
    """A sound file whose XML has `new` in place of `old`."""
    data = b"".join(SCAN[at : at + 1020] for at in range(0, len(SCAN), 1024))
    place, length = struct.unpack_from("<QQ", data, 24)
    start = place // 1024 * 1020 + place % 1024
    xml = data[start : start + length].replace(old, new, 1)
    data = bytearray(data[:start] + xml + bytes(-(start + len(xml)) % 1020))
    struct.pack_into("<QQQ", data, 16, len(data) // 1020 * 1024, place, len(xml))
    pages = (bytes(data[at : at + 1020]) for at in range(0, len(data), 1020))
    return b"".join(page + checksum(page) for page in pages)


XSI = '<e57Root xmlns:i="http://www.w3.org/2001/XMLSchema-instance"'


@pytest.mark.parametrize(
    "root",
    [
        '<!DOCTYPE e57Root SYSTEM "PATH"><e57Root',
        '<!DOCTYPE e57Root [<!ENTITY other SYSTEM "PATH">]><e57Root',
        XSI + ' i:schemaLocation="a PATH"',
        XSI + ' i:noNamespaceSchemaLocation="PATH"',
    ],
)
def test_a_scan_that_names_another_file_is_refused(root, tmp_path):
    (tmp_path / "other.xml").write_text("<other/>")
    named = root.replace("PATH", (tmp_path / "other.xml").as_posix()).encode()
    with pytest.raises(MeshError, match="refers to another file"):
        read_cloud("a.e57", scan_with(b"<e57Root", named))


def test_an_encoding_that_could_hide_a_name_is_refused():
    with pytest.raises(MeshError, match="must be UTF-8"):
        read_cloud("a.e57", scan_with(b"UTF-8", b"IBM037"))


def test_such_words_in_a_comment_do_no_harm():
    content = scan_with(b"<e57Root", b"<!-- <!DOCTYPE schemaLocation --><e57Root")
    assert len(read_cloud("a.e57", content).points) == 400

import gzip
import io
import random
import struct
import tarfile
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshdex.sources import Rejected, Skipped, Source, archives, blobs, scan
from meshdex_shapes.errors import MeshError
from meshdex_workers import sandbox
from meshdex_workers.sandbox import children
from tests.systems import WINDOWS

KINDS = ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "7z"]
MEMBERS = {f"parts/{n:03}.stl": random.Random(n).randbytes(300 * n + 1) for n in range(40)}


def need_libarchive():
    try:
        import libarchive
    except TypeError:  # as Windows reports it
        pytest.skip("libarchive is not installed")
    return libarchive


def seven_zipped(members, options=""):
    packed = io.BytesIO()
    with need_libarchive().custom_writer(packed.write, "7zip", options=options) as archive:
        for name, content in members.items():
            archive.add_file_from_memory(name, len(content), content)
    return packed.getvalue()


def rarred(members):
    """RAR 4, with its members stored as they are."""

    def block(kind, flags, fields=b""):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    packed = b"Rar!\x1a\x07\x00" + block(0x73, 0, bytes(6))
    for name, content in members.items():
        sizes = struct.pack("<IIBII", len(content), len(content), 3, zlib.crc32(content), 0)
        fields = sizes + struct.pack("<BBHI", 20, 0x30, len(name), 0o100644) + name.encode()
        packed += block(0x74, 0x8000, fields) + content
    return packed + block(0x7B, 0x4000)


@pytest.fixture(params=KINDS)
def kit(request, write, zipped, tarred):
    """Packs members as each kind of archive, and returns its path."""

    def pack(members):
        kind = request.param
        if kind == "7z":
            return write({"kit.7z": seven_zipped(members)})
        if kind == "tar.zst":
            return write({"kit.tar.zst": zstandard.compress(tarred(members))})
        packed = zipped(members) if kind == "zip" else tarred(members, kind[4:])
        return write({f"kit.{kind}": packed})

    return pack


def contents(found):
    return {item.id: item.read() for item in found if isinstance(item, Source)}


def open_files():
    return psutil.Process().num_handles() if WINDOWS else psutil.Process().num_fds()


def test_members_can_be_read_from_threads_after_the_scan(kit, monkeypatch):
    monkeypatch.setattr(blobs, "SEGMENT_BYTES", 50_000)
    path = kit(MEMBERS)
    sources = list(scan([path]))
    assert [source.id for source in sources] == [f"{Path(path).name}/{name}" for name in MEMBERS]
    assert sources[1].location == f"{path}/parts/001.stl"
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda source: source.read(), sources * 3)) == [*MEMBERS.values()] * 3


def test_stamps_change_with_each_member_alone(kit):
    before = [source.stamp for source in scan([kit({"a.stl": b"one", "b.stl": b"one"})])]
    after = [source.stamp for source in scan([kit({"a.stl": b"one", "b.stl": b"two"})])]
    assert before[0] == after[0] != ""
    assert before[1] != after[1]


def test_members_are_told_apart_as_files_are(kit):
    names = ["./a.stl", "/b.stl", "dos\\c.stl", "../d.stl", "e.ipt", "e.png", "__MACOSX/._a.stl"]
    found = list(scan([kit(dict.fromkeys(names, b"x"))]))
    inner = sorted(shape.partition("/")[2] for shape in contents(found))
    assert inner == ["a.stl", "b.stl", "dos/c.stl"]
    climbing, unsupported = (item for item in found if isinstance(item, Rejected))
    assert "leads out" in climbing.reason
    assert unsupported.unsupported
    assert sum(isinstance(item, Skipped) for item in found) == 2


def test_a_gltf_finds_its_buffer_before_or_after_it_and_only_in_the_archive(kit, gltf, write):
    write({"outside.bin": "abc"})
    members = {"s/a.bin": b"abc", "s/m.gltf": gltf("a.bin"), "s/n.gltf": gltf("z.bin")}
    members |= {"s/z.bin": b"abc", "x.gltf": gltf("outside.bin")}
    found = (item for item in scan([kit(members)]) if isinstance(item, Source))
    assert b"abc" in next(found).read()
    assert b"abc" in next(found).read()
    with pytest.raises(MeshError, match=r"outside\.bin"):
        next(found).read()


def test_a_usd_file_finds_its_layers_in_the_archive(kit):
    members = {"s/a.usda": b"@./b.usda@", "s/b.usda": b"@parts/c.usdz@", "s/parts/c.usdz": b"abc"}
    found = {item.name: item for item in scan([kit(members)])}
    assert b"abc" in found["a.usda"].read()
    assert found["a.usda"].stamp == ""


def test_an_archive_cut_short_is_reported(kit):
    path = Path(kit(MEMBERS))
    path.write_bytes(path.read_bytes()[:100_000])
    *_, last = scan([str(path)])
    assert last.id == path.name
    assert "cut short" in last.reason


def test_a_tar_cut_short_gives_the_gltf_before_the_damage(write, tarred, gltf):
    packed = tarred({"m.gltf": gltf("a.bin"), "a.bin": b"abc", "b.stl": b"b"})
    *_, scene, broken = scan([write({"kit.tar": packed[:2048]})])
    assert b"abc" in scene.read()
    assert "damaged or cut short" in broken.reason


@pytest.mark.parametrize("rest", [b"", b"damaged!" * 400])
def test_a_tar_that_breaks_between_members_is_reported(write, tarred, rest):
    packed = tarred({"a.stl": b"a", "b.stl": b"b"})
    first, broken = scan([write({"kit.tar": packed[:1024] + rest})])
    assert first.read() == b"a"
    assert "damaged or cut short" in broken.reason


def test_a_tar_compressed_in_several_parts_is_read_whole(write, tarred):
    packed = tarred(MEMBERS)
    path = write({"kit.tgz": gzip.compress(packed[:5000]) + gzip.compress(packed[5000:])})
    assert list(contents(scan([path])).values()) == list(MEMBERS.values())


def test_a_rar_archive_gives_the_members_before_it_breaks_off(write):
    need_libarchive()
    packed = rarred(MEMBERS)
    assert list(contents(scan([write({"kit.rar": packed})])).values()) == list(MEMBERS.values())
    *sources, broken = scan([write({"kit.rar": packed[:100_000]})])
    assert [source.read() for source in sources] == list(MEMBERS.values())[:26]
    assert "cut short" in broken.reason


def test_a_7z_archive_that_stops_early_says_how_much_is_there(write):
    packed = seven_zipped(MEMBERS)
    (broken,) = scan([write({"kit.7z": packed[:1000]})])
    assert broken.reason == f"cut short (truncated): it has 1,000 of {len(packed):,} bytes"


@pytest.mark.parametrize("hides_names", [False, True])
def test_an_encrypted_rar_5_archive_is_called_encrypted(write, hides_names):
    def block(*fields):
        header = bytes([len(fields), *fields])
        return struct.pack("<I", zlib.crc32(header)) + header

    need_libarchive()
    key = [0, 0, 15, *range(16)]  # version, flags, rounds and salt
    record = [36, 1, *key, *range(16)]
    member = block(2, 3, len(record), 16, 4, 9, 0, 1, 2, 3, 4, 0x80, 3, 0, 5, *b"a.stl", *record)
    rest = block(4, 0, *key) if hides_names else block(1, 0, 0) + member
    packed = b"Rar!\x1a\x07\x01\x00" + rest + bytes(range(200, 216)) + block(5, 0, 0)
    (refusal,) = scan([write({"kit.rar": packed})])
    assert refusal.reason.startswith("encrypted")


def test_a_7z_member_with_a_wrong_checksum_is_never_given(write):
    packed = seven_zipped({"a.stl": b"first", "b.stl": b"second"}, "compression=store")
    first, broken = scan([write({"kit.7z": packed.replace(b"second", b"sec0nd")})])
    assert first.read() == b"first"
    assert "CRC" in broken.reason


def test_7z_names_do_not_depend_on_the_locale(write, monkeypatch):
    path = write({"kit.7z": seven_zipped({"歯車/Tür.stl": b"a"})})
    monkeypatch.setenv("LC_ALL", "C")
    sandbox.stop_idle()
    assert contents(scan([path])) == {"kit.7z/歯車/Tür.stl": b"a"}


def test_a_system_without_libarchive_is_told_so(write, monkeypatch, tmp_path):
    monkeypatch.setenv("LIBARCHIVE", str(tmp_path / "absent.so"))
    monkeypatch.setattr(children, "_children", children._Children())  # no later test may get one
    (refusal,) = scan([write({"kit.rar": rarred({"a.stl": b"a"})})])
    sandbox.stop_idle()
    assert "need the system's libarchive" in refusal.reason


def test_archives_nest_three_deep(write, zipped, tarred, tmp_path):
    third = zipped({"c.stl": b"c", "4.zip": zipped({"d.stl": b"d"}), "bad.zip": b"x"})
    second = tarred({"3.zip": third, "bad.zip": b"x", "b.stl": b"b"}, "gz")
    write({"m/1.zip": zipped({"2.tgz": second})})
    found = list(scan([f"{tmp_path}/m"]))
    assert contents(found) == {"m/1.zip/2.tgz/3.zip/c.stl": b"c", "m/1.zip/2.tgz/b.stl": b"b"}
    reasons = {item.id: item.reason for item in found if isinstance(item, Rejected)}
    assert "nest more than 3" in reasons["m/1.zip/2.tgz/3.zip/4.zip"]
    assert "not a zip" in reasons["m/1.zip/2.tgz/bad.zip"]


def test_few_files_stay_open_and_none_once_sources_are_dropped(write, zipped, tarred, tmp_path):
    write({f"{n}.zip": zipped({"a.stl": b"a"}) for n in range(50)})
    write({f"{n}.tar": tarred({"a.stl": b"a"}) for n in range(50)})
    before = open_files()
    sources = list(scan([str(tmp_path)]))
    assert [source.read() for source in sources] == [b"a"] * 100
    assert open_files() <= before + 1
    del sources
    assert open_files() <= before


def test_links_in_archives_are_not_followed(write, zipped, tarred):
    in_tar, in_zip = tarfile.TarInfo("a.stl"), zipfile.ZipInfo("a.stl")
    in_tar.type, in_tar.linkname = tarfile.SYMTYPE, "../private.stl"
    in_zip.external_attr = 0o120777 << 16
    paths = [write({"a.tar": tarred({in_tar: b""})}), write({"a.zip": zipped({in_zip: "../p"})})]
    assert [item.reason for item in scan(paths)] == [archives.LINK_PROBLEM] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_without_the_unicode_flag(write, zipped, encoding):
    raw = "Tür.stl".encode(encoding)
    packed = zipped({"x" * len(raw): b"a"}).replace(b"x" * len(raw), raw)
    assert contents(scan([write({"kit.zip": packed})])) == {"kit.zip/Tür.stl": b"a"}


def test_a_zip_name_with_a_unicode_twin(write, zipped):
    raw = "歯車.stl".encode("shift_jis")
    field = b"\x01" + struct.pack("<I", zlib.crc32(raw)) + "歯車.stl".encode()
    info = zipfile.ZipInfo("x" * len(raw))
    info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    packed = zipped({info: b"a"}).replace(b"x" * len(raw), raw)
    assert contents(scan([write({"kit.zip": packed})])) == {"kit.zip/歯車.stl": b"a"}


def test_encrypted_and_oddly_compressed_members_name_the_cause(write, zipped):
    packed = bytearray(zipped({"a.stl": b"a"}))
    packed[packed.index(b"PK\x01\x02") + 8] |= 1
    assert "encrypted" in next(scan([write({"a.zip": packed})])).reason
    bzip2, lzma = (zipped({"a.stl": b"a"}, way) for way in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA))
    assert "bzip2" in next(scan([write({"a.zip": bzip2})])).reason
    assert next(scan([write({"a.zip": lzma})])).read() == b"a"


def test_a_zip_that_changed_since_the_scan_gives_no_wrong_bytes(write, zipped):
    (source,) = scan([write({"a.zip": zipped({"a.stl": b"one"}, zipfile.ZIP_STORED)})])
    write({"a.zip": zipped({"a.stl": b"two"}, zipfile.ZIP_STORED)})
    with pytest.raises(MeshError, match="changed since the scan"):
        source.read()


def test_one_member_may_not_expand_without_bound(write, zipped, tarred, monkeypatch):
    monkeypatch.setattr(archives, "FREE_MEMBER_BYTES", 1000)
    members = {"a.stl": bytes(2_000_000), "b.stl": b"b"}
    packed = {"zip": zipped(members), "tgz": tarred(members, "gz"), "7z": seven_zipped(members)}
    for suffix, content in packed.items():
        huge, small = scan([write({f"a.{suffix}": content})])
        assert "too large" in huge.reason
        assert small.read() == b"b"


def test_nested_archives_share_one_limit_on_expansion(write, zipped, monkeypatch):
    monkeypatch.setattr(archives, "FREE_EXPANSION_BYTES", 2_500_000)
    inner = zipped({"a.stl": bytes(1_000_000)})
    *sources, refusal = scan([write({"a.zip": zipped({f"{n}.zip": inner for n in range(9)})})])
    assert len(sources) == 2
    assert (refusal.id, "expands past" in refusal.reason) == ("a.zip", True)


def test_a_tar_is_refused_by_its_header_before_it_is_unpacked(write):
    info = tarfile.TarInfo("texture.png")
    info.size = 1 << 40
    (refusal,) = scan([write({"a.tgz": gzip.compress(info.tobuf() + bytes(9999))})])
    assert "expands past" in refusal.reason


def test_a_tar_header_may_not_fill_the_memory(write, tarred):
    (refusal,) = scan([write({"a.tgz": tarred({"a" * 5_000_000: b""}, "gz")})])
    assert "header is over the limit" in refusal.reason


def test_the_number_of_members_is_limited(kit, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    *_, refusal = scan([kit({f"{n}.png": b"" for n in range(4)})])
    assert "more than 3 members" in refusal.reason


# Each 7z file takes a process of its own, which is too slow for so many.
@pytest.mark.parametrize("kit", KINDS[:-1], indirect=True)
@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_anywhere_gives_refusals_and_no_crash(kit, damage):
    path = Path(kit({"a.stl": b"solid" * 50, "é/b.obj": b"v 0 0 0"}))
    packed = bytearray(path.read_bytes())
    for place, byte in damage:
        packed[int(place * len(packed.rstrip(b"\0")))] = byte
    path.write_bytes(packed)
    for item in scan([str(path)]):
        item.location.encode()
        try:
            assert not isinstance(item, Source) or isinstance(item.read(), bytes)
        except MeshError as error:
            assert item.name in str(error)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("again", ["kit/a.stl", "./kit/a.stl", "kit//a.stl"])
def test_of_two_zip_members_with_one_name_the_earlier_is_listed_as_left_out(write, again):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("kit/a.stl", "old")
        archive.writestr(again, "new")
    found = scan([write({"kit.zip": packed.getvalue()})])
    earlier, later = sorted(found, key=lambda each: isinstance(each, Source))
    assert "a later member has the same name" in earlier.reason
    assert (later.id, later.read()) == ("kit.zip/kit/a.stl", b"new")

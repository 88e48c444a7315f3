import pytest

from meshdex.sources import load_file, scan
from meshdex.sources.roots import Roots
from meshdex_shapes.errors import AccessError, MeshError, NotFoundError
from tests.systems import needs_links


@pytest.fixture
def root(write, tmp_path):
    write({"open/a.stl": "a", "open-not/secret.stl": "s"})
    return tmp_path / "open"


@needs_links
def test_paths_under_a_root_are_read(root, tmp_path):
    (tmp_path / "mount").symlink_to(root)
    for allowed in root, tmp_path / "mount":
        assert [source.read() for source in scan([str(allowed)], roots=[str(allowed)])] == [b"a"]
    with pytest.raises(NotFoundError):
        scan([f"{root}/absent.stl"], roots=[str(root)])


@pytest.mark.parametrize("roots", [[], [""]])
def test_no_roots_allow_nothing(root, monkeypatch, roots):
    monkeypatch.chdir(root)
    with pytest.raises(AccessError):
        scan([str(root)], roots=roots)


@needs_links
@pytest.mark.parametrize("name", ["secret.stl", "absent.stl"])
@pytest.mark.parametrize("way", ["{}-not", "{}/../open-not", "{}/link", "file://{}-not"])
def test_a_path_outside_is_refused_whether_or_not_it_exists(root, way, name):
    (root / "link").symlink_to("../open-not")
    path = f"{way.format(root)}/{name}"
    with pytest.raises(AccessError):
        scan([path], roots=[str(root)])
    with pytest.raises(AccessError):
        load_file(path, roots=[str(root)])


@needs_links
@pytest.mark.parametrize("target", ["../open-not/secret.stl", "../open-not/absent.stl"])
def test_links_and_manifest_rows_that_lead_outside_reveal_nothing(root, write, target):
    (root / "link.stl").symlink_to(target)
    manifest = write({"open/m.csv": f"path\n{target}\nmemory://elsewhere/a.stl\n"})
    _, link, _, *rows = scan([str(root), manifest], roots=[str(root)])
    assert link.location == f"{root.as_posix()}/link.stl"
    assert len(rows) == 2
    assert all(item.reason.endswith("that this server may read") for item in (link, *rows))


@needs_links
def test_a_file_swapped_for_a_link_after_the_scan_is_not_read(root):
    (source,) = scan([str(root)], roots=[str(root)])
    (root / "a.stl").unlink()
    (root / "a.stl").symlink_to("../open-not/secret.stl")
    with pytest.raises(MeshError, match="outside"):
        source.read()


@pytest.mark.parametrize(
    "url",
    [
        "s3://parts/open-not/a.stl",
        "s3://parts/open/../a.stl",
        "s3://parts/open/%2e%2e/a.stl",
        "s3://parts/open/a.zip::file:///a.zip",
        "simplecache::s3://parts/open/a.stl",
        "gs://parts/open/a.stl",
    ],
)
def test_a_url_must_lie_under_a_root(url):
    roots = Roots(["s3://parts/open"])
    roots.check_url("s3://parts/open")
    roots.check_url("s3://parts/open/a.stl")
    with pytest.raises(AccessError):
        roots.check_url(url)

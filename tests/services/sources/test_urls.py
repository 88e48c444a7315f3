import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from meshdex.sources import Rejected, Source, load_file, remote, scan
from meshdex.sources.remote import without_secrets
from meshdex.sources.roots import Roots
from meshdex_shapes.errors import AccessError, InputError, NotFoundError, UnavailableError


@pytest.fixture(scope="module")
def bucket(zipped, tarred, gltf):
    """Writes files to s3://parts on a local server, which starts with a few."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        settings = {"endpoint_url": endpoint, "key": "test", "secret": "test"}
        patch.setitem(fsspec.config.conf, "s3", settings)
        # A client of its own, as another program that writes to the bucket would have.
        files = fsspec.filesystem("s3", skip_instance_cache=True)
        files.mkdir("parts")

        def put(contents):
            files.pipe({f"parts/{name}": content for name, content in contents.items()})

        put(
            {"m/a #1?.stl": b"a", "m/a.png": b"x", "m/s/g.gltf": gltf("g.bin"), "m/s/g.bin": b"abc"}
        )
        put({"m/k.zip": zipped({"b.stl": b"b"}), "m/k.tgz": tarred({"c.stl": b"c"}, "gz")})
        files.call_s3("put_object", Bucket="parts", Key="m/s/", Body=b"")
        yield put
    server.stop()


@pytest.fixture
def site(tmp_path):
    """The address of a local web server for `tmp_path`."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if self.path != "/open/moved.stl":
                return super().send_head()
            self.send_response(302)
            self.send_header("Location", "/secret.stl")
            return self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_bucket_is_scanned_as_a_folder_is(bucket):
    sources = {item.id: item for item in scan(["s3://parts/m/"]) if isinstance(item, Source)}
    assert list(sources) == ["m/a #1?.stl", "m/k.tgz/c.stl", "m/k.zip/b.stl", "m/s/g.gltf"]
    *plain, scene = (source.read() for source in sources.values())
    assert plain == [b"a", b"c", b"b"]
    assert b"abc" in scene
    assert sources["m/k.zip/b.stl"].location == "s3://parts/m/k.zip/b.stl"
    assert "parts/m/k.zip/b.stl" in [getattr(item, "id", "") for item in scan(["s3://parts"])]


def test_a_second_scan_sees_a_changed_object(bucket):
    bucket({"live/a.stl": b"one"})
    (before,) = scan(["s3://parts/live"])
    assert next(scan(["s3://parts/live/a.stl"])).stamp == before.stamp != ""
    bucket({"live/a.stl": b"two"})
    (after,) = scan(["s3://parts/live"])
    assert after.stamp != before.stamp
    assert after.read() == b"two"


def test_urls_that_lead_nowhere_name_the_cause(bucket):
    with pytest.raises(NotFoundError, match="s3://parts/absent"):
        scan(["s3://parts/absent"])
    with pytest.raises(InputError, match="kind of URL"):
        scan(["unheard-of://a.stl"])
    with pytest.raises(AccessError):
        scan(["s3://parts/m"], roots=["s3://parts/live"])


def test_a_manifest_in_a_bucket_reads_only_that_bucket(bucket, write):
    local = write({"private.stl": "p"})
    rows = ["../m/k.zip", "s3://parts/m/k.tgz", local, f"file://{local}", "s3://other/a.stl"]
    bucket({"lists/m.csv": "\n".join(["path", *rows, "../../other/a.stl"]).encode()})
    found = list(scan(["s3://parts/lists/m.csv"]))
    assert [type(item) for item in found] == [Source] * 2 + [Rejected] * 4
    confined = scan(["s3://parts/lists/m.csv"], roots=["s3://parts/lists"])
    assert all(isinstance(item, Rejected) for item in confined)


def test_a_local_manifest_may_list_urls(bucket, write):
    (source,) = scan([write({"m.csv": "path,id\ns3://parts/m/a #1?.stl,first\n"})])
    assert (source.id, source.read()) == ("first", b"a")


@pytest.mark.parametrize("user", ["me:hidden", "hidden"])
def test_a_web_address_keeps_its_secrets(site, write, user):
    write({"a b.stl": "a"})
    signed = site.replace("://", f"://{user}@") + "/{}.stl?signature=hidden"
    (source,) = scan([signed.format("a%20b")])
    assert (source.id, source.location, source.read()) == ("a b.stl", f"{site}/a%20b.stl", b"a")
    with pytest.raises(NotFoundError) as refusal:
        scan([signed.format("absent")])
    assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("HTTPS://hidden@host/a.stl?hidden", "HTTPS://host/a.stl"),
        ("https://me:hid#den@host/a.stl", "https://host/a.stl"),
        ("zip://a.stl::https://hidden@host/k.zip?hidden", "zip://a.stl::https://host/k.zip"),
        ("https://[::1]/copy/https://me@other/a.stl", "https://[::1]/copy/https://me@other/a.stl"),
        ("sftp://me@host/a.stl", "sftp://me@host/a.stl"),
    ],
)
def test_only_secrets_leave_a_url(url, shown):
    assert without_secrets(url) == shown


def test_archives_and_manifests_come_from_a_server_without_ranges(site, write, zipped, tarred):
    files = {"k.zip": zipped({"a.stl": b"a"}), "k.tar": tarred({"b.stl": b"b"})}
    write({"m.csv": "path\nk.zip\nk.tar\n"} | files)
    assert [source.read() for source in scan([f"{site}/m.csv"])] == [b"a", b"b"]


def test_a_redirection_does_not_lead_out_of_the_roots(site, write):
    write({"secret.stl": "s"})
    assert load_file(f"{site}/open/moved.stl") == b"s"
    with pytest.raises(UnavailableError, match="redirect"):
        load_file(f"{site}/open/moved.stl", roots=[f"{site}/open"])


def test_a_download_goes_through_the_proxy_that_the_environment_names(site, monkeypatch):
    asked = []

    class Proxy(SimpleHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.path)
            self.send_error(407)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("no_proxy", "NO_PROXY", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_port}")
        with pytest.raises(UnavailableError, match="407"):
            load_file(site.replace("http", "https") + "/a.stl")
        proxy.shutdown()
    assert set(asked) == {site.removeprefix("http://")}


def test_a_download_ends_on_silence_and_not_on_its_length(monkeypatch):
    finished = threading.Event()

    class Slow(SimpleHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"a")
            finished.wait(60)

    monkeypatch.setattr(remote, "_SILENCE_SECONDS", 0.5)
    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.stl"
        assert remote.RemoteEntry.at(url, Roots(None))._files._session.timeout.total is None
        with pytest.raises(InputError, match="Timeout"):
            load_file(url)
        finished.set()
        server.shutdown()

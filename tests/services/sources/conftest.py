import io
import json
import os
import tarfile
import zipfile

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes files under `tmp_path`, dated long ago, and returns the first one's path."""

    def write_files(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            os.utime(path, (1e9, 1e9))
        return (tmp_path / next(iter(files))).as_posix()

    return write_files


@pytest.fixture(scope="session")
def zipped():
    def pack(members, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return packed.getvalue()

    return pack


@pytest.fixture(scope="session")
def tarred():
    def pack(members, compression=""):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
            for name, content in members.items():
                info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
        return packed.getvalue()

    return pack


@pytest.fixture(scope="session")
def gltf():
    return lambda uri: json.dumps({"buffers": [{"uri": uri, "byteLength": 3}]}).encode()

"""Real Redis, PostgreSQL and meshdex processes on free loopback ports."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import psycopg
import pytest
import redis

from tests.systems import WINDOWS

TOOLS = Path(__file__).parents[1] / ".tools" / "bin"
# On Windows each program gets a hidden console of its own, in which this presses Ctrl-C.
_OWN_TERMINAL = (
    {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"start_new_session": True}
)
_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    folders = [TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    folders.append("/usr/sbin")
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found and sys.platform != "linux":
        pytest.skip(f"{name} is not installed")
    assert found, f"{name} is missing: `make test` installs it"
    return found


def eventually(condition, seconds=120, ignoring=()):
    """The first true result of `condition`. The limit is generous: it only ends a broken test."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(*ignoring):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"{condition} never came true"
        time.sleep(0.05)


class Process:
    """A program in a process group of its own, which can be killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = list(map(str, command)), Path(log), options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, **_OWN_TERMINAL, **self.options
            )

    def kill(self):
        with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
            if not WINDOWS:
                os.killpg(self.popen.pid, signal.SIGKILL)
            elif self.popen.poll() is None:
                leader = psutil.Process(self.popen.pid)
                for each in (leader, *leader.children(recursive=True)):
                    each.kill()
        self.popen.wait()

    def interrupt(self):
        """As Ctrl-C in its terminal."""
        if WINDOWS:
            subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(self.popen.pid)], check=True)
        else:
            os.killpg(self.popen.pid, signal.SIGINT)

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, text, times=1):
        def seen():
            assert self.popen.poll() is None, self.output()
            return self.output().count(text) >= times

        eventually(seen, 300)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Redis(Process):
    def __init__(self, folder, *more):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(host="127.0.0.1", port=self.port)
        arguments = ["--port", self.port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        super().__init__([program("redis-server"), *more, *arguments], folder / f"{self.port}.log")

    def start(self):
        super().start()
        eventually(self.client.ping, ignoring=[redis.ConnectionError])


class Postgres(Process):
    def __init__(self, fsync=False):  # the tests kill processes, and never the machine
        if WINDOWS:
            pytest.skip("these tests control PostgreSQL by signals")
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="meshdex-postgres-"))
        # PostgreSQL refuses to run as root.
        options = {"cwd": self.folder, **({"user": "nobody"} if os.geteuid() == 0 else {})}
        if "user" in options:
            shutil.chown(self.folder, "nobody")
        data = self.folder / "data"
        create = [program("initdb"), "-D", data, "-U", "meshdex", "-A", "trust", "-N", "-E", "UTF8"]
        subprocess.run([*create, "--no-locale"], check=True, capture_output=True, **options)
        listen = ["-p", self.port, "-h", "127.0.0.1", "-k", "", "-c", "max_connections=200"]
        listen += ["-c", f"fsync={fsync}"]
        super().__init__([program("postgres"), "-D", data, *listen], self.folder / "log", **options)

    def start(self):
        def up():
            if self.popen.poll() is not None:  # backends of a killed server were still there
                Process.start(self)
            self._connect().close()
            return True

        super().start()
        eventually(up, ignoring=[psycopg.OperationalError])

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://meshdex@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        where = {"host": "127.0.0.1", "port": self.port, "user": "meshdex", "dbname": "postgres"}
        return psycopg.connect(**where, autocommit=True)

    def __exit__(self, *_):
        self.popen.send_signal(signal.SIGQUIT)
        self.popen.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class PgBouncer(Process):
    """In transaction mode, with two connections that all clients share."""

    def __init__(self, postgres):
        self.port = free_port()
        settings = postgres.folder / f"pgbouncer-{self.port}.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=meshdex\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        log = settings.with_suffix(".log")
        super().__init__([program("pgbouncer"), settings], log, **postgres.options)
        self.wait_for("process up")


def command(*arguments):
    return [sys.executable, "-m", "meshdex", *map(str, arguments)]


def meshdex_process(folder, *arguments, **environment):
    log = Path(folder) / f"{arguments[0]}-{uuid.uuid4().hex[:6]}.log"
    return Process(command(*arguments), log, env={**os.environ, **environment})


def meshdex_json(*arguments, **environment):
    """Run a command to its end in a process of its own."""
    done = subprocess.run(
        command(*arguments, "--json"), capture_output=True, env={**os.environ, **environment}
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def postgres_location(postgres, folder):
    return {
        "db": postgres.new_database(),
        "store": str(folder / "store"),
        "index_folder": str(folder / "indexes"),
    }

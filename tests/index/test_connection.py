"""The catalog on servers and in processes that are not set up as the other tests' are."""

import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import meshdex
from meshdex_index.backup import backup
from meshdex_index.settings import Settings
from tests.models import generated, write_model
from tests.servers import PgBouncer, command, eventually, free_port, postgres_location
from tests.systems import only_on_linux

FORKING = """
import os, sys, meshdex
parent = meshdex.open(sys.argv[1])
(opened, tell_opened), (closed, tell_closed) = os.pipe(), os.pipe()
if not os.fork():
    own = meshdex.open(sys.argv[1], "early")
    os.write(tell_opened, b".")
    os.read(closed, 1)
    own._service.create_collection("late")
    os._exit(0)
os.read(opened, 1)
parent.close()
os.write(tell_closed, b".")
os.wait()
"""


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def new(postgres, tmp_path):
    return postgres_location(postgres, tmp_path)


@only_on_linux("fork")
def test_a_forked_process_keeps_what_it_writes_after_its_parent_has_closed(tmp_path):
    subprocess.run([sys.executable, "-c", FORKING, tmp_path], check=True)
    with meshdex.open(tmp_path) as shapes:
        assert shapes.collections() == ["default", "early", "late"]


def test_a_connection_in_use_at_one_fork_is_closed_before_the_next(tmp_path):
    with meshdex.open(tmp_path) as shapes:
        catalog = shapes._service.catalog
        len(shapes)
        in_use = catalog._held.pop()
        driver = in_use.driver_connection
        catalog.drop_idle_connections()
        catalog._held.append(in_use)
        catalog.drop_idle_connections()
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            driver.execute("SELECT 1")


def test_an_old_sqlite_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(meshdex.UnavailableError, match=r"SQLite 3\.35"):
        meshdex.open(tmp_path)


def test_a_number_past_64_bits_is_bad_input(location):
    with meshdex.open(**location) as shapes, pytest.raises(meshdex.InputError, match="too large"):
        shapes.evaluations.get(2**70)


def test_a_database_without_an_encoding_holds_any_text(new):
    execute(new["db"], "CREATE DATABASE raw ENCODING SQL_ASCII TEMPLATE template0")
    new["db"] = new["db"].rpartition("/")[0] + "/raw"
    with meshdex.open(collection="歯車", **new) as shapes:
        assert shapes.collections() == ["default", "歯車"]


def test_a_writer_that_waited_sees_the_one_before_whatever_the_default_isolation(new):
    name = new["db"].rpartition("/")[2]
    execute(new["db"], f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    with meshdex.open(**new) as first, meshdex.open(**new) as second, ThreadPoolExecutor() as pool:

        def count():
            with second._service.catalog.write() as writer:
                return writer.exec_driver_sql("SELECT added FROM collections").scalar()

        with first._service.catalog.write() as writer:
            writer.exec_driver_sql("UPDATE collections SET added = 7")
            seen = pool.submit(count)
            eventually(lambda: execute(new["db"], "SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert seen.result() == 7


def test_a_role_that_may_only_read_can_back_up_and_is_told_why_it_cannot_write(new, tmp_path):
    execute(new["db"], "CREATE ROLE onlooker LOGIN IN ROLE pg_read_all_data")
    reading = {**new, "db": new["db"].replace("meshdex@", "onlooker@")}
    meshdex.open(**new).close()
    assert backup(Settings(**reading), tmp_path / "backup").lost == []
    with pytest.raises(meshdex.UnavailableError, match="permission denied"):
        meshdex.open(collection="more", **reading)


def test_the_urls_options_count_and_a_wrong_one_is_named(new):
    with (
        meshdex.open(**{**new, "db": new["db"] + "?connect_timeout=3"}) as shapes,
        shapes._service.catalog.read() as reader,
    ):
        options = reader.connection.driver_connection.info.get_parameters()
    assert (options["connect_timeout"], options["keepalives_idle"]) == ("3", "30")
    with pytest.raises(meshdex.InputError, match="sslmood"):
        meshdex.open(**{**new, "db": new["db"] + "?sslmood=require"})


def test_another_programs_tables_are_left_alone(new):
    execute(new["db"], "CREATE TABLE jobs (theirs int)")
    with pytest.raises(meshdex.ConflictError, match="database of its own"):
        meshdex.open(**new)
    public = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert execute(new["db"], public) == [("jobs",)]


def test_pgbouncer_in_transaction_mode_works_and_others_keep_prepared_statements(
    new, postgres, library, tmp_path
):
    with PgBouncer(postgres) as bouncer:
        pooled = {**new, "db": new["db"].replace(f":{postgres.port}/", f":{bouncer.port}/")}
        for folder in ("mug", "nut"):  # the second client meets what the first left behind
            with meshdex.open(**pooled) as shapes:
                assert shapes.add(library / folder).added == 4
                for shape_id in shapes.ids() * 3:
                    assert shapes.search(id=shape_id)
        assert backup(Settings(**pooled), tmp_path / "backup").shapes == 8
    with meshdex.open(**new) as shapes, shapes._service.catalog.read() as reader:
        assert reader.connection.driver_connection.prepare_threshold


@pytest.mark.parametrize("dead", ["127.0.0.1:{}", "[::1]:{}"])
def test_a_url_may_list_several_hosts(new, dead):
    url = new["db"].replace("@", f":pass%2Cword@{dead.format(free_port())},") + "?sslmode=disable"
    with meshdex.open(**{**new, "db": url}) as shapes, shapes._service.catalog.read() as reader:
        options = reader.connection.driver_connection.info.get_parameters()
    assert (options["target_session_attrs"], options["sslmode"]) == ("primary", "disable")


def test_a_backup_outlasts_the_limit_on_idle_transactions(new, tmp_path):
    with meshdex.open(**new) as shapes:
        shapes.add(generated(1)[0].mesh, id="a")
    name = new["db"].rpartition("/")[2]
    execute(new["db"], f"ALTER DATABASE {name} SET idle_in_transaction_session_timeout = '300ms'")
    assert backup(Settings(**new), tmp_path / "backup", lambda *_: time.sleep(0.5)).shapes == 1


def test_a_full_disk_is_named(tmp_path):
    """On a file system of 1 MB that only this test's process sees."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system allows no private mounts")
    script = 'mount -t tmpfs -o size=1m tmpfs "$0" && { cat /dev/zero >"$0/filler"; "$@"; }'
    demand = command("add", write_model(tmp_path / "a.stl", generated(1)[0].mesh), "--db")
    (disk := tmp_path / "disk").mkdir()
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, disk, *demand, disk / "db"], capture_output=True
    )
    assert done.returncode == 5
    assert f"error: the disk that holds {disk}/db is full" in done.stderr.decode()

"""OpenCL devices: the same models as on the CPU, and a helper whose faults cost one statement.

Under PoCL, POCL_DEVICES='pthread pthread' in the server's environment gives it two devices.
"""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from psycopg import errors

import watching
from database import Database, literal
from support import (
    PROMPTLY,
    assert_holds_nothing,
    data_directory,
    generate,
    has_ended,
    server_log,
    wait_for,
)

ROWS = 3000

KMEANS = f"ringkm_cluster(v, 20, {literal({'init': 'kmeans++', 'max_iter': 5})})"
FITS = {
    "k-means": ("dense", KMEANS),
    "sequential": ("sparse", "ringkm_incremental(v, 0.3)"),
    "rounds": ("sparse", f"ringkm_incremental(v, 0.3, {literal({'method': 'rounds'})})"),
}
SHORT = f"SELECT {KMEANS}::text FROM points"
ENDLESS = "SELECT ringkm_refine(v, model, '{\"tolerance\": 0}') FROM public.noise, start"


def helper_path():
    postgres = Path((data_directory() / "postmaster.opts").read_text().split(' "')[0])
    [path] = [
        p for tree in postgres.parents if tree.name == "tree" for p in tree.rglob("ringkm.so")
    ]
    return path.with_name("ringkm-opencl")


@pytest.fixture(autouse=True, scope="module")
def _needs_opencl():
    if not helper_path().exists():
        pytest.skip("ringkm was built without OpenCL")


@pytest.fixture
def expected(db):
    """The CPU's answer to SHORT. The connection then turns to device 0, and starts its helper."""
    db.load("points", [generate("dense", ROWS, 40)])
    text = db.value(SHORT)
    db.set({"ringkm.device": "opencl:0", "jit": "off"})
    assert db.value(SHORT) == text
    return text


@pytest.fixture
def endless(db, noise, expected):
    centers = f"SELECT ringkm_from_centers(array_agg(v)) FROM {noise} WHERE id > 196000"
    db.store_model("start", centers)
    db.set({"statement_timeout": "60s"})
    return ENDLESS


def helper(db):
    return db.value("SELECT helper_pid FROM ringkm_devices() WHERE device = 0")


def traffic(db):
    """Rows sent, searched and declined so far, by device."""
    return np.array(db.rows("SELECT rows_sent, rows_searched, rows_declined FROM ringkm_devices()"))


def process_fields(pid):
    """From the state on; nothing if the process is gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


@contextmanager
def at_work(db, query):
    """The helper and the running statement, once the helper has computed for a few clock ticks."""
    pid = helper(db)
    ticks = int(process_fields(pid)[11]) + 3
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.value, query)
        wait_for(lambda: running.done() or int(process_fields(pid)[11]) > ticks)
        yield pid, running


def disturb(db, query, disturbance, error, match=None):
    with at_work(db, query) as (pid, running):
        disturbance(pid)
        with pytest.raises(error, match=match):
            running.result(timeout=PROMPTLY)
    return pid


@pytest.mark.parametrize("limit", ["0", "400kB"], ids=["resident", "tiles"])
@pytest.mark.parametrize("chosen", [[0], [0, 1]], ids=["one", "two"])
def test_models_and_labels_are_the_cpus(db, chosen, limit):
    if len(traffic(db)) < len(chosen):
        pytest.skip("the server has only one OpenCL device")
    settings = {
        "ringkm.device": "opencl:" + ",".join(map(str, chosen)),
        "ringkm.device_memory_limit": limit,
    }
    for name, (kind, fit) in FITS.items():
        db.rows("DROP TABLE IF EXISTS points")
        db.load("points", [generate(kind, ROWS, 40)])
        db.store_model("fit", f"SELECT {fit} FROM points")
        for query in (
            f"SELECT {fit}::text FROM points",
            "SELECT r.* FROM fit, ringkm_assign_rows('SELECT id, v FROM points', model) r",
        ):
            before = traffic(db)
            with db.using(settings):
                result = db.rows(query)
            sent, searched, declined = (traffic(db) - before).T
            assert result == db.rows(query), name
            assert list(np.flatnonzero(searched)) == chosen, name
            assert (searched - declined).sum() >= 0.95 * ROWS, name
            if KMEANS in query:
                assert searched.sum() >= 6 * ROWS
                assert (sent.sum() > 2 * ROWS) == (limit != "0")


def test_opencl_stays_out_of_the_backend_and_the_backend_out_of_the_helper(db, expected):
    libraries = subprocess.check_output(["ldd", helper_path().with_name("ringkm.so")], text=True)
    assert "OpenCL" not in libraries
    assert any((data_directory() / "pgsql_tmp.ringkm_kernels").iterdir())
    try:
        maps = Path(f"/proc/{db.pid}/maps").read_text()
        links = {link.name: os.readlink(link) for link in Path(f"/proc/{helper(db)}/fd").iterdir()}
    except PermissionError:
        pytest.skip("only the server's user may look")
    assert "OpenCL" not in maps
    inherited = [target for number, target in links.items() if int(number) > 2]
    assert [t for t in inherited if t.startswith("socket:") or "/base/" in t] == []


def test_the_helper_is_kept_replaced_and_ended_with_its_backend(db, expected):
    own = Database()
    own.set({"search_path": "scratch, public", "ringkm.device": "opencl:0"})
    assert own.value(SHORT) == expected
    first = helper(own)
    with own.using({"statement_timeout": "20ms"}), pytest.raises(errors.QueryCanceled):
        own.rows("SELECT pg_sleep(10)")
    assert own.value(SHORT) == expected
    assert helper(own) == first

    os.kill(first, signal.SIGKILL)
    wait_for(lambda: has_ended(first) and helper(own) is None)
    assert own.value(SHORT) == expected
    second = helper(own)
    own.connection.close()
    wait_for(lambda: not process_fields(first) and not process_fields(second))


def test_a_killed_helper_costs_one_statement(db, other, endless, expected):
    def kill(pid):
        os.kill(pid, signal.SIGKILL)

    disturb(db, endless, kill, errors.ExternalRoutineException, "terminated by signal 9")
    assert other.value("SELECT 1") == 1
    assert db.value(SHORT) == expected
    assert_holds_nothing(db)


def test_a_hung_helper_costs_one_statement(db, expected):
    pid = helper(db)
    os.kill(pid, signal.SIGSTOP)
    hurried = db.using({"ringkm.device_timeout": "200ms"})
    with hurried, pytest.raises(errors.ExternalRoutineException, match="does not respond"):
        db.rows(SHORT)
    wait_for(lambda: has_ended(pid))
    assert db.value(SHORT) == expected


def test_cancel_ends_a_running_kernel(db, other, endless, expected):
    shown = []

    def cancel(_):
        shown.extend(other.rows("SELECT device FROM ringkm_progress WHERE pid = %s", db.pid))
        other.rows("SELECT pg_cancel_backend(%s)", db.pid)

    disturb(db, endless, cancel, errors.QueryCanceled)
    assert shown == [("opencl:0",)]
    assert db.value(SHORT) == expected
    assert_holds_nothing(db)

    # A stopped helper stands for a kernel that never ends.
    pid = helper(db)
    os.kill(pid, signal.SIGSTOP)
    db.set({"statement_timeout": "300ms"})
    began = time.monotonic()
    with pytest.raises(errors.QueryCanceled):
        db.rows(SHORT)
    assert time.monotonic() - began < 0.3 + PROMPTLY
    wait_for(lambda: has_ended(pid))


def test_peek_and_finish_while_the_device_is_at_work(db, other, endless, expected):
    pid = helper(db)
    query = f"SELECT i.converged, i.rows FROM ({endless}) fit(m), ringkm_info(m) i"
    query = query.replace("public.noise", "(SELECT v FROM public.noise WHERE id <= 8000) rows")
    with watching.running(db, query) as fit:
        watching.await_row(other, db, lambda row: row["device"] and row["phase"] == "iterating")
        os.kill(pid, signal.SIGSTOP)
        try:
            with other.using({"statement_timeout": "10s"}):
                for _ in range(3):
                    watching.await_peek(other, db)
            assert watching.finish(other, db)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert fit.result() == [(False, 8000)]
    assert db.value(SHORT) == expected
    assert helper(db) == pid


def test_fits_within_fits_cursors_and_failed_subtransactions(db, expected):
    inner = f"SELECT ringkm_assign(p.v, {KMEANS}) FROM points WHERE id > p.id"
    nested = f"SELECT {KMEANS}::text FROM points p WHERE id % 1000 <> 1 OR ({inner}) > 10"
    db.store_model("fit", f"SELECT {KMEANS} FROM points")
    labels = "SELECT r.* FROM fit, ringkm_assign_rows('SELECT id, v FROM points', model) r"
    with db.using({"ringkm.device": "cpu"}):
        model, rows = db.value(nested), db.rows(labels)
    with db.connection.transaction():
        db.rows(f"DECLARE open CURSOR FOR {labels}")
        first = db.rows("FETCH 10 FROM open")
        assert db.value(nested) == model
        os.kill(helper(db), signal.SIGSTOP)
        hurried = db.using({"ringkm.device_timeout": "100ms"})
        with hurried, pytest.raises(errors.ExternalRoutineException), db.connection.transaction():
            db.rows(SHORT)
        assert first + db.rows("FETCH ALL FROM open") == rows
        assert db.value(SHORT) == expected
    assert_holds_nothing(db)


def test_a_parallel_worker_has_a_helper_of_its_own(db, expected):
    forcing = "SELECT name FROM pg_settings WHERE name ~ 'force_parallel_mode|debug_parallel_query'"
    db.store_model("fit", f"SELECT {KMEANS} FROM points")
    step = "SELECT ringkm_step(v, model)::text FROM points, fit"
    with db.using({"ringkm.device": "cpu"}):
        text = db.value(step)
    db.set({db.value(forcing): "on"})
    before = traffic(db)
    assert db.value(step) == text
    assert (traffic(db) == before).all()
    db.set({"ringkm.device": "opencl:15"})
    with pytest.raises(errors.UndefinedObject, match="parallel worker"):
        db.rows(step)


def test_terminate_ends_the_helper(db, other, endless):
    def terminate(_):
        other.rows("SELECT pg_terminate_backend(%s)", db.pid)

    pid = disturb(db, endless, terminate, errors.OperationalError)
    wait_for(lambda: not process_fields(pid))
    assert other.value("SELECT 1") == 1


def test_centers_that_do_not_fit_the_device(db, endless, expected):
    cramped = db.using({"ringkm.device_memory_limit": "200kB"})
    with cramped, pytest.raises(errors.OutOfMemory, match="4000 centers need"):
        db.rows(endless)
    assert db.value(SHORT) == expected


def test_later_rounds_make_room_for_themselves(db):
    rng = np.random.default_rng(0)
    blobs = rng.normal(size=(700, 40))
    db.load("points", [rng.choice(blobs, ROWS) + 0.01 * rng.normal(size=(ROWS, 40))])
    options = literal({"method": "rounds", "round_size": 250, "max_iter": 1})
    query = f"SELECT ringkm_incremental(v, 0.1, {options})::text FROM points"
    text = db.value(query)
    db.set({"ringkm.device": "opencl:0"})
    # The least holds a round's centers and one tile, at 240 bytes a vector.
    for kilobytes in (180, 250, 320, 390):
        db.set({"ringkm.device_memory_limit": f"{kilobytes}kB"})
        assert db.value(query) == text, kilobytes


@pytest.mark.parametrize("fault", ["none", "hang", "kill", "memory"])
def test_auto_takes_large_jobs_and_survives_faults(db, endless, fault):
    query = "SELECT ringkm_refine(v, model, '{\"max_iter\": 2}')::text"
    query += " FROM (SELECT v FROM public.noise WHERE id <= 5000) rows, start"
    with db.using({"ringkm.device": "cpu"}):
        text = db.value(query)
    db.set({"ringkm.device": "auto:0"})
    before, logged = traffic(db), len(server_log())
    db.rows("SELECT ringkm_cluster(v, 2) FROM points WHERE id < 100")
    assert (traffic(db) == before).all()

    db.set({"ringkm.device_timeout": "1s"} if fault == "hang" else {})
    db.set({"ringkm.device_memory_limit": "200kB"} if fault == "memory" else {})
    if fault in ("hang", "kill"):
        with at_work(db, query) as (pid, running):
            os.kill(pid, signal.SIGSTOP if fault == "hang" else signal.SIGKILL)
            assert running.result() == text
    else:
        assert db.value(query) == text
    assert ("so ringkm uses the CPU" in server_log()[logged:]) == (fault != "none")
    assert (traffic(db) - before)[0, 1] // (3 * 5000) == (fault == "none")


def test_a_fit_after_jit_in_the_same_connection(db):
    db.load("points", [generate("dense", ROWS, 40)])
    text = db.value(SHORT)
    if not db.value("SELECT pg_jit_available()"):
        pytest.skip("the server has no JIT")
    db.set({"jit_above_cost": 0, "jit_optimize_above_cost": 0, "ringkm.device": "opencl:0"})
    assert "JIT:" in db.column("EXPLAIN ANALYZE SELECT sum(id * 2) FROM points")
    assert db.value(SHORT) == text
    assert traffic(db)[0, 1] >= ROWS


def test_a_device_that_is_not_there(db, expected):
    db.set({"ringkm.device": "opencl:0,15"})
    with pytest.raises(errors.UndefinedObject, match="There is no device 15"):
        db.rows(SHORT)


def test_an_installation_without_the_helper(db):
    path = helper_path()
    hidden = path.rename(path.with_name("hidden"))
    try:
        db.set({"ringkm.device": "opencl"})
        for query in ("SELECT ringkm_cluster('{1}', 1)", "SELECT ringkm_devices()"):
            with pytest.raises(errors.FeatureNotSupported, match="built without OpenCL"):
                db.rows(query)
    finally:
        hidden.rename(path)

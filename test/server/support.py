"""Generated rows, and what a backend holds, as seen from outside."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

KINDS = ("dense", "sparse", "whole")
each_kind = pytest.mark.parametrize("kind", KINDS)


def each(name, choices):
    """Runs a test with each of some dictionaries of options."""
    ids = [",".join(f"{k}={v}" for k, v in options.items()) or "plain" for options in choices]
    return pytest.mark.parametrize(name, choices, ids=ids)


def generate(kind, rows, dims, seed=0):
    """Overlapping clusters of non-negative float32 values, with no exact ties between centers."""
    rng = np.random.default_rng([seed, rows, dims])
    x = np.abs(rng.choice(rng.normal(3, 1, (12, dims)), rows) + rng.standard_normal((rows, dims)))
    if kind == "sparse":
        # Two columns stay, or most rows would be at right angles to every center.
        x[:, 2:] *= rng.random((rows, dims - 2)) < 0.08
    if kind == "whole":
        x = np.rint(x * (30 if dims > 10 else 3000))
    return x.astype(np.float32)


def data_directory():
    return Path(os.environ["PGDATA"])


def as_server():
    """Arguments for subprocess."""
    owner = data_directory().stat()
    return {"cwd": "/"} | (
        {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
    )


def run_as_server(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **as_server())


def build_with(makefile, target, library, *arguments, copt=None):
    """Links ringkm's objects into another library, by a makefile that adds to ringkm's own."""
    build = Path(__file__).parents[2] / "scripts/build"
    command = [build, "-f", "Makefile", "-f", makefile, target, f"OUT={library}", *arguments]
    subprocess.run(command, check=True, env=os.environ | ({"COPT": copt} if copt else {}))
    library.chmod(0o755)


@contextmanager
def own_server(directory):
    """Runs the cluster in directory/data, made first if it is not there. Gives its host."""
    data = directory / "data"
    if not data.exists():
        run_as_server("initdb", "-D", data, "-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "-N")
    control = ["pg_ctl", "-D", data, "-l", directory / "log"]
    options = f"-k '{directory}' -p {os.environ['PGPORT']} -c listen_addresses= -c fsync=off"
    run_as_server(*control, "start", "-o", options)
    try:
        yield str(directory)
    finally:
        # The test may have stopped it.
        with suppress(subprocess.CalledProcessError):
            run_as_server(*control, "stop", "--mode=immediate")


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def temporary_files(directory=None):
    return list((directory or data_directory() / "base").glob("**/pgsql_tmp/*"))


def open_temporary_files(db):
    """Deleted ones too, which hold their space for as long as they are open."""
    targets = []
    # Only the backend's own user may be allowed to look.
    with suppress(PermissionError):
        targets = [os.readlink(link) for link in Path(f"/proc/{db.pid}/fd").iterdir()]
    return [target for target in targets if "pgsql_tmp" in target]


def assert_holds_nothing(db):
    assert db.value("SELECT cost FROM ringkm_info((SELECT ringkm_cluster('{1}', 1)))") == 0
    wait_for(lambda: db.process_status("Threads") == 1, seconds=1)
    assert temporary_files() == []
    assert open_temporary_files(db) == []

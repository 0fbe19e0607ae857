"""What most tests need: generated rows, connections, and a view of a backend from outside."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from database import Database

PROMPTLY = 2.0  # seconds for a fit to stop; ten times what is promised, for busy machines
# A fit of each kind and form, on the table scratch.t(id, v).
FITS = [
    "SELECT ringkm_cluster(v, 12)::text FROM scratch.t",
    "SELECT ringkm_cluster(v, 3)::text FROM scratch.t GROUP BY id % 7 ORDER BY id % 7",
    "SELECT ringkm_label(v, 5) OVER () FROM scratch.t ORDER BY id",
    "SELECT * FROM ringkm_cluster_rows('SELECT id, v FROM scratch.t', 5) ORDER BY id",
    "SELECT ringkm_incremental(v, 0.6)::text FROM scratch.t",
    "SELECT ringkm_incremental(v, 0.7, ringkm_options(method => 'rounds'))::text FROM scratch.t",
]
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


@contextmanager
def connected(**parameters):
    db = Database(**parameters)
    try:
        yield db
    finally:
        db.connection.close()


def need_extension(name):
    with connected() as db:
        if not db.rows("SELECT 1 FROM pg_available_extensions WHERE name = %s", name):
            pytest.skip(f"the extension {name} is not installed")


def build_with(makefile, target, library, *arguments, copt=None):
    """Links ringkm's objects into another library, by a makefile that adds to ringkm's own."""
    build = Path(__file__).parents[2] / "scripts/build"
    command = [build, "-f", "Makefile", "-f", makefile, target, f"OUT={library}", *arguments]
    subprocess.run(command, check=True, env=os.environ | ({"COPT": copt} if copt else {}))
    library.chmod(0o755)


def wait_for(condition, seconds=20):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def server_log():
    return Path(os.environ["RINGKM_SERVER_LOG"]).read_text()


def has_ended(pid):
    """A process counts as ended before it is reaped, as nobody may be left to do that."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    return True


def data_directory():
    return Path(os.environ["PGDATA"])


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

"""The default caps fit the server's control groups, which here are trees of plain files."""

import shutil
import subprocess
from pathlib import Path

import pytest

from servers import own_server, servers_own_directory

MB = 2**20
TOP = "/sys/fs/cgroup"
V2 = f"30 20 0:26 / {TOP} rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"
UNLIMITED = 9223372036854771712


def v1(root="/", top=TOP):
    return "\n".join(
        f"31 30 0:27 {root} {top}/{names} rw shared:5 master:1 - cgroup cgroup rw,{names}"
        for names in ("cpuset", "cpu,cpuacct", "memory")
    )


def v1_groups(path):
    return f"4:cpuset:/\n3:cpu,cpuacct:{path}\n2:memory:{path}\n1:name=systemd:/\n0::/"


def v1_limits(path, quota, memory, top=TOP):
    return {
        f"{top}/cpu,cpuacct{path}/cpu.cfs_quota_us": quota,
        f"{top}/cpu,cpuacct{path}/cpu.cfs_period_us": 100_000,
        f"{top}/memory{path}/memory.limit_in_bytes": memory,
    }


def v2_limits(path, quota, memory, top=TOP):
    return {f"{top}{path}/cpu.max": f"{quota} 100000", f"{top}{path}/memory.max": memory}


# The groups, the mounts, the files, and then the threads and the MB that they should give.
# The memory is a quarter of what 128 MB of shared buffers leave.
MACHINES = {
    "no groups": ("", "", {}, 64, 1024),
    "v2, unlimited": ("0::/", V2, v2_limits("", "max", "max"), 64, 1024),
    "v2": ("0::/", V2, v2_limits("", 250_000, 512 * MB), 3, 96),
    "v2, ample": ("0::/", V2, v2_limits("", 9_000_000, 8192 * MB), 64, 1024),
    "v2, smaller than the buffers": ("0::/", V2, v2_limits("", 1000, 128 * MB), 1, 8),
    "v2, throttled": ("0::/", V2, {f"{TOP}/memory.high": 640 * MB}, 64, 128),
    "v2, ancestors": (
        "0::/a/b:c/d",
        V2,
        v2_limits("/a", 200_000, 2048 * MB)
        | v2_limits("/a/b:c", 400_000, 1024 * MB)
        | v2_limits("/a/b:c/d", "max", "max")
        | v2_limits("/a/sibling", 100_000, 256 * MB),
        2,
        224,
    ),
    "v2, no mounts listed": ("0::/a", "", v2_limits("/a", 200_000, 512 * MB), 2, 96),
    "v1, unlimited": (v1_groups("/"), v1(), v1_limits("", -1, UNLIMITED), 64, 1024),
    "v1, ancestors": (
        v1_groups("/a/b"),
        v1(),
        v1_limits("/a", 150_000, 512 * MB) | v1_limits("/a/b", -1, UNLIMITED),
        2,
        96,
    ),
    "v1, container": (v1_groups("/docker/1"), v1("/docker/1"), v1_limits("", 1, 768 * MB), 1, 160),
    "v1, group in a container": (
        v1_groups("/docker/1/db"),
        v1("/docker/1"),
        v1_limits("", 800_000, UNLIMITED) | v1_limits("/db", 400_000, 512 * MB),
        4,
        96,
    ),
    "v1, ancestor out of sight": (
        v1_groups("/pod/1"),
        v1("/pod/1"),
        {f"{TOP}/memory/memory.stat": f"cache 1\nhierarchical_memory_limit {512 * MB}"},
        64,
        96,
    ),
    "v1, mounted elsewhere": (
        v1_groups("/a"),
        v1(top=r"/my\040cgroups"),
        v1_limits("/a", 500_000, 512 * MB, top="/my cgroups"),
        5,
        96,
    ),
    "both versions": (
        "3:cpu,cpuacct:/a\n0::/b",
        v1() + "\n" + V2.replace(TOP, f"{TOP}/unified"),
        v1_limits("/a", 300_000, 256 * MB) | {f"{TOP}/unified/b/memory.max": 512 * MB},
        3,
        96,
    ),
    "garbage": ("0::/\n::\nx", "- -\n\\", {f"{TOP}/cpu.max": 5, f"{TOP}/memory.max": ""}, 64, 1024),
}


@pytest.fixture(scope="module")
def mocked():
    """A server, and the root of the files that its backends read as they load the library."""
    with servers_own_directory() as directory, pytest.MonkeyPatch.context() as patch:
        source, library = Path(__file__).with_name("mock_cgroups.c"), directory / "mock.so"
        compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC"]
        subprocess.run([*compiler, "-o", library, source, "-ldl"], check=True)
        patch.setenv("MOCK_ROOT", str(directory / "root"))
        patch.setenv("LD_PRELOAD", str(library))
        with own_server(settings=lambda server: {"shared_buffers": "128MB"}) as server:
            patch.undo()
            yield server, directory / "root"


@pytest.mark.parametrize("machine", MACHINES)
def test_defaults(mocked, machine):
    server, root = mocked
    groups, mounts, files, threads, megabytes = MACHINES[machine]
    shutil.rmtree(root, ignore_errors=True)
    for name, text in (
        files | {"/proc/self/cgroup": groups, "/proc/self/mountinfo": mounts}
    ).items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    with server.connected() as db:
        assert int(db.value("SHOW ringkm.max_threads")) == threads
        memory = db.value("SELECT pg_size_bytes(current_setting('ringkm.memory_limit'))")
        assert memory == megabytes * MB

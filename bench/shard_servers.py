"""A coordinator and two shard servers on private sockets, for the benchmarks and the server tests.

They run the programs first in PATH, which under scripts/with-server have the extension.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psycopg.errors import Diagnostic

from database import Database

PORT = 5432
Plan = dict[str, Any]


@dataclass
class Server:
    directory: Path  # holds the socket, the log and the data

    def run(self, *command: str) -> None:
        owner = self.directory.stat()
        identity: dict[str, Any] = {"user": owner.st_uid, "group": owner.st_gid}
        subprocess.run(
            [*command, "-D", str(self.directory / "data")],
            check=True,
            cwd="/",
            stdout=subprocess.DEVNULL,
            **(identity if os.geteuid() == 0 else {}),
        )

    def create(self, citus: bool) -> None:
        self.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")
        settings = {"listen_addresses": "", "unix_socket_directories": self.directory}
        settings |= {"port": PORT, "fsync": "off", "jit": "off"}
        if citus:
            settings |= {
                "shared_preload_libraries": "citus",
                "citus.local_hostname": self.directory,
                "citus.node_conninfo": "sslmode=disable",
                "citus.enable_statistics_collection": "off",
            }
        with (self.directory / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self) -> None:
        self.run("pg_ctl", "start", "-l", str(self.directory / "log"))

    def stop(self) -> None:
        if (self.directory / "data/postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-m", "immediate")

    def connect(self) -> Database:
        return Database(host=str(self.directory), port=PORT, user="postgres", dbname="postgres")

    def execute(self, statements: str) -> None:
        db = self.connect()
        with db.connection:
            db.rows(statements)


@dataclass
class Cluster:
    coordinator: Server
    shards: list[Server]
    citus: bool

    def join(self) -> None:
        """Under postgres_fdw, the foreign servers are shard0 and shard1."""
        for server in (self.coordinator, *self.shards):
            server.execute("CREATE EXTENSION citus" if self.citus else "CREATE EXTENSION ringkm")
        execute = self.coordinator.execute
        if self.citus:
            execute(f"SELECT citus_set_coordinator_host('{self.coordinator.directory}', {PORT})")
            for shard in self.shards:
                execute(f"SELECT citus_add_node('{shard.directory}', {PORT})")
            execute("CREATE EXTENSION ringkm")
            return
        execute("CREATE EXTENSION postgres_fdw")
        for i, shard in enumerate(self.shards):
            execute(
                f"CREATE SERVER shard{i} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ("
                f" host '{shard.directory}', port '{PORT}', dbname 'postgres',"
                " extensions 'ringkm', async_capable 'true', batch_size '1000');"
                f"CREATE USER MAPPING FOR PUBLIC SERVER shard{i}"
                " OPTIONS (user 'postgres', password_required 'false')"
            )

    def create_table(self, name: str, columns: str, parts: int = 2) -> None:
        """Sharded by its column part, from 0 to parts - 1. Further foreign parts stay local."""
        execute = self.coordinator.execute
        if self.citus:
            execute(
                f"CREATE TABLE {name} ({columns});"
                f"SELECT create_distributed_table('{name}', 'part', shard_count => 4)"
            )
            return
        execute(f"CREATE TABLE {name} ({columns}) PARTITION BY LIST (part)")
        for i in range(parts):
            partition = f"{name}_{i} PARTITION OF {name} FOR VALUES IN ({i})"
            if i < len(self.shards):
                self.shards[i].execute(f"CREATE TABLE {name}_{i} ({columns})")
                execute(f"CREATE FOREIGN TABLE {partition} SERVER shard{i}")
            else:
                execute(f"CREATE TABLE {partition}")


@contextmanager
def running_cluster(citus: bool = False) -> Iterator[Cluster]:
    """Its servers belong to the user of the server in PGDATA."""
    owner = Path(os.environ["PGDATA"]).stat()
    with ExitStack() as stack:
        servers = []
        for _ in range(3):
            directory = stack.enter_context(tempfile.TemporaryDirectory(dir=os.environ["PGHOST"]))
            os.chown(directory, owner.st_uid, owner.st_gid)
            server = Server(Path(directory))
            server.create(citus)
            stack.callback(server.stop)
            server.start()
            servers.append(server)
        cluster = Cluster(servers[0], servers[1:], citus)
        cluster.join()
        yield cluster


@dataclass
class Pass:
    seconds: float
    plan: Plan

    def nodes(self, *kinds: str) -> list[Plan]:
        found, waiting = [], [self.plan]
        while waiting:
            node = waiting.pop()
            waiting += node.get("Plans", [])
            found += [node] if node["Node Type"] in kinds else []
        return found


@contextmanager
def watching_passes(db: Database, count_rows: bool = True) -> Iterator[list[Pass]]:
    """Collects the plan of each pass of ringkm_cluster_distributed."""
    passes: list[Pass] = []

    def note(notice: Diagnostic) -> None:
        heading, _, text = (notice.message_primary or "").partition("plan:")
        if "ringkm_pass" in text:
            passes.append(Pass(float(heading.split()[1]) / 1000, json.loads(text)["Plan"]))

    settings = {"level": "notice", "format": "json", "nested_statements": "on", "timing": "off"}
    settings |= {"analyze": str(count_rows), "verbose": "on", "min_duration": "0"}
    db.rows("LOAD 'auto_explain'")
    db.connection.add_notice_handler(note)
    try:
        with db.using({f"auto_explain.log_{name}": value for name, value in settings.items()}):
            yield passes
    finally:
        db.connection.remove_notice_handler(note)

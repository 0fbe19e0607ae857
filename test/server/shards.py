"""A coordinator and two shard servers, joined by postgres_fdw or by Citus."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from servers import Server, own_server
from support import need_extension


def address(server):
    return f"'{server.host}', {server.port}"


def citus_settings(server):
    return {
        "shared_preload_libraries": "citus",
        "citus.local_hostname": server.host,
        "citus.node_conninfo": "sslmode=disable",
        "citus.enable_statistics_collection": "off",
    }


@dataclass
class Cluster:
    coordinator: Server
    shards: list[Server]
    citus: bool

    @property
    def for_ddl(self):
        """The servers that each need a type or extension made. Citus passes those on itself."""
        return [self.coordinator, *([] if self.citus else self.shards)]

    def join(self):
        """Under postgres_fdw, the foreign servers are shard0 and shard1."""
        for server in (self.coordinator, *self.shards):
            server.execute("CREATE EXTENSION citus" if self.citus else "CREATE EXTENSION ringkm")
        execute = self.coordinator.execute
        if self.citus:
            execute(f"SELECT citus_set_coordinator_host({address(self.coordinator)})")
            for shard in self.shards:
                execute(f"SELECT citus_add_node({address(shard)})")
            execute("CREATE EXTENSION ringkm")
            return
        execute("CREATE EXTENSION postgres_fdw")
        for i, shard in enumerate(self.shards):
            execute(
                f"CREATE SERVER shard{i} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ("
                f" host '{shard.host}', port '{shard.port}', dbname 'postgres',"
                " extensions 'ringkm', async_capable 'true', batch_size '1000');"
                f"CREATE USER MAPPING FOR PUBLIC SERVER shard{i}"
                " OPTIONS (user 'postgres', password_required 'false')"
            )

    def create_table(self, name, columns, parts=2):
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
def running_cluster(engine):
    need_extension(engine)
    citus = engine == "citus"
    options = {"settings": citus_settings} if citus else {}
    with ExitStack() as stack:
        coordinator, *shards = (stack.enter_context(own_server(**options)) for _ in range(3))
        cluster = Cluster(coordinator, shards, citus)
        cluster.join()
        yield cluster

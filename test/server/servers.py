"""Further servers on private sockets, and other programs that run as the server's user.

They are the programs first in PATH, which under scripts/with-server have the extension.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import connected, data_directory


def as_server():
    """Arguments for subprocess."""
    owner = data_directory().stat()
    identity = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
    return {"cwd": "/", **identity}


def run_as_server(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **as_server())


@contextmanager
def servers_own_directory():
    owner = data_directory().stat()
    with tempfile.TemporaryDirectory(dir=os.environ["PGHOST"]) as path:
        os.chown(path, owner.st_uid, owner.st_gid)
        yield Path(path)


def create_data(data):
    run_as_server("initdb", "-D", data, "-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "-N")


def standby_data(data):
    """A copy of the main server as it is now."""
    run_as_server("pg_basebackup", "-D", data, "--checkpoint=fast", "--no-sync", "--no-manifest")
    run_as_server("touch", data / "standby.signal")


class Server:
    def __init__(self, directory):
        self.host, self.port = str(directory), os.environ["PGPORT"]
        self.data, self.log = directory / "data", directory / "log"

    def configure(self, settings):
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        run_as_server("pg_ctl", "start", "-D", self.data, "-l", self.log)

    def stop(self):
        """A test may have stopped or killed it already."""
        command = ["pg_ctl", "stop", "-D", self.data, "--mode=immediate"]
        subprocess.run(command, capture_output=True, **as_server())

    def connected(self, **parameters):
        return connected(host=self.host, **parameters)

    def execute(self, statements):
        with self.connected() as db:
            db.rows(statements)


@contextmanager
def own_server(make_data=create_data, settings=lambda server: {}):
    with servers_own_directory() as directory:
        server = Server(directory)
        make_data(server.data)
        server.configure({"listen_addresses": "", "unix_socket_directories": server.host})
        server.configure({"fsync": "off", "jit": "off"} | settings(server))
        try:
            server.start()
            yield server
        finally:
            server.stop()

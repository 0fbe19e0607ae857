"""ringkm-watch: its options, its terminal, and its page on disk and in a browser."""

import html
import os
import pty
import re
import signal
import subprocess
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from selenium.common.exceptions import WebDriverException

from browser import Page, start_chromium
from database import Database
from support import data_directory, wait_for
from watching import ENDLESS, GATE, GATED, OPEN_GATE, await_row, finish, progress, running, tables

FIT = f"SELECT ringkm_cluster(v, 40, {ENDLESS}) AS model FROM public.watched"
CONVERGED = f"SELECT converged FROM ringkm_info(({FIT}))"
CONNECTIONS = "pg_stat_activity WHERE application_name = 'ringkm-watch'"
COUNT_CONNECTIONS = f"SELECT count(*) FROM {CONNECTIONS}"
TITLE = 'it\'s <b>"Müller"</b> $1 %s <body>'


@pytest.fixture(scope="module", autouse=True)
def _tables():
    with tables():
        yield


@pytest.fixture(autouse=True)
def _own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, **more):
    command = ["ringkm-watch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=30, **more)


@contextmanager
def watching(*arguments):
    command = ["ringkm-watch", "--interval=0.1", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def page_text(name="ringkm-watch.html"):
    return Path(name).read_text() if Path(name).exists() else ""


def await_picture(name="ringkm-watch.html"):
    wait_for(lambda: 'id="map"' in page_text(name))


def count_sockets(pid):
    return sum(fd.is_socket() for fd in Path(f"/proc/{pid}/fd").iterdir() if int(fd.name) > 2)


class Terminal:
    """The program in the foreground of a terminal of 60 columns."""

    def __init__(self, *arguments):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(self.master, (24, 60))
        os.set_blocking(self.master, False)
        self.text = ""
        self.process = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", "ringkm-watch", *arguments],
            env={**os.environ, "TERM": "xterm"},
            **dict.fromkeys(["stdin", "stdout", "stderr"], slave),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def expect(self, pattern):
        def arrived():
            with suppress(OSError):
                self.text += os.read(self.master, 65536).decode()
            return re.search(pattern, self.text)

        wait_for(arrived)

    def type(self, keys):
        os.write(self.master, keys.encode())

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self.master)[3] & termios.ECHO)


def test_it_waits_for_a_fit_and_follows_it_to_the_end(db, other):
    with watching("--title", TITLE) as watch:
        assert watch.stdout.readline() == f"Open in a browser: {Path.cwd()}/ringkm-watch.html\n"
        assert watch.stdout.readline() == "Waiting for a fit to start.\n"
        with running(db, CONVERGED) as fit:
            await_picture()
            deadline = time.monotonic() + 0.7
            while time.monotonic() < deadline:
                assert page_text().rstrip().endswith("</html>")
            assert count_sockets(watch.pid) == 2  # its connections, and so no port
            finish(other, db)
            fit.result()
        lines = watch.communicate(timeout=20)[0].splitlines()

    assert watch.returncode == 0
    assert lines[0] == f"Watching process {db.pid}."
    assert all(re.match(r"0:00:\d\d  [a-z]+ing .* [\d,]+ rows", line) for line in lines[1:-1])
    assert re.search(r"20,000 rows, 40 clusters, run \d+ of 1000", "\n".join(lines))
    assert lines[-1].startswith("The fit has ended.")
    assert os.listdir() == ["ringkm-watch.html"]
    assert "The fit has ended" in page_text()
    assert "ringkmWatch" not in page_text()
    assert html.unescape(re.search("<h1>([^<]*)</h1>", page_text())[1]) == TITLE


def test_a_key_finishes_the_fit(db):
    with running(db, CONVERGED) as fit, Terminal("--no-page") as terminal:
        terminal.expect(r"iterating \[=* +\] +\d+%  0:00:\d\d")
        terminal.expect("f: finish")
        assert not terminal.echoes
        terminal.type("f")
        assert fit.result() == [(False,)]
        terminal.expect("The fit has ended")
        assert terminal.process.wait(10) == 0
        assert terminal.echoes
    assert max(len(line) for line in re.findall(r"([^\n\x1b]*)\x1b\[K", terminal.text)) < 60 + 3
    assert os.listdir() == []


@pytest.mark.parametrize(("key", "status"), [("q", 0), ("\x03", 130)])
def test_quitting_leaves_the_fit_running(db, other, key, status):
    with running(db, FIT), Terminal() as terminal:
        terminal.expect("q: quit")
        terminal.type(key)
        assert terminal.process.wait(10) == status
        assert terminal.echoes
        assert not progress(other, db)["finishing"]
    assert os.listdir() == ["ringkm-watch.html"]
    assert "no longer being watched" in page_text()


def test_a_command_ends_with_the_report_of_its_model(db):
    command = f"CREATE TABLE scratch.fit AS {FIT}; TABLE scratch.fit"
    with Terminal("-c", command, "-o", "my fit.html") as terminal:
        terminal.expect("f: finish")
        await_picture("my fit.html")
        terminal.type("f")
        terminal.expect("The page shows its result")
        assert terminal.process.wait(10) == 0

    def summary(page):
        return re.findall(
            r'<ul id="summary">.*?</ul>|<section id="facts">.*?</section>', page, re.S
        )

    assert summary(page_text("my fit.html")) == summary(
        db.value("SELECT ringkm_report(model) FROM fit")
    )
    assert 'id="watch"' not in page_text("my fit.html")


def test_a_command_that_fails_or_is_interrupted(other):
    failed = run("-c", "SELECT ringkm_cluster('{1}', 0)")
    assert failed.returncode == 1
    assert "ERROR" in failed.stderr
    assert "The command failed" in page_text()

    with watching("-c", FIT) as watch:
        await_picture()
        watch.send_signal(signal.SIGTERM)
        assert watch.communicate(timeout=10)[0].endswith("The command was cancelled.\n")
    assert watch.returncode == 128 + signal.SIGTERM
    assert other.rows("TABLE ringkm_progress") == []


def test_a_command_that_outlives_its_cancel_is_not_called_cancelled(db):
    command = f"""DO $$ BEGIN PERFORM ({FIT});
        EXCEPTION WHEN query_canceled THEN CREATE TABLE scratch.done (); END $$"""
    with watching("-c", command) as watch:
        await_picture()
        watch.send_signal(signal.SIGTERM)
        assert watch.communicate(timeout=10)[0].endswith("The command has ended: DO\n")
    assert db.rows("TABLE done") == []
    assert "was cancelled" not in page_text()


def test_a_command_whose_fit_is_another_roles_runs_to_its_end(db, other):
    other.rows(GATE)
    other.rows(f"""CREATE ROLE caller_ LOGIN;
        CREATE FUNCTION public.secret() RETURNS ringkm_model LANGUAGE sql SECURITY DEFINER
        AS $$SELECT ringkm_cluster(v, 2) FROM {GATED}$$""")
    try:
        with watching("-U", "caller_", "-c", "SELECT secret()") as watch:
            watch.stdout.readline()
            assert "permission denied to watch" in watch.stdout.readline()
            pid = other.value("SELECT pid FROM ringkm_progress")
            assert run("-U", "caller_", "--no-page", "--pid", pid).returncode == 1
            other.rows(OPEN_GATE)
            assert watch.wait(20) == 0
    finally:
        other.rows("DROP FUNCTION secret; DROP ROLE caller_")
    assert 'id="map"' in page_text()


def end_watching_connections(other, spared):
    query = f"SELECT count(pg_terminate_backend(pid, 10000)) FROM {CONNECTIONS} AND pid <> %s"
    return other.value(query, spared)


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_command_outlives_the_connections_that_watch_it(other, comes_back):
    wait_for(lambda: other.value(COUNT_CONNECTIONS) == 0)
    other.rows(f"CREATE ROLE caller_ LOGIN; {GATE}")
    command = f"SELECT ringkm_cluster(v, 2) FROM {GATED}"
    try:
        with watching("-U", "caller_", "-c", command) as watch:
            watch.stdout.readline()
            [pid] = re.findall(r"Watching process (\d+)", watch.stdout.readline())
            if not comes_back:
                other.rows("ALTER ROLE caller_ NOLOGIN")
            assert end_watching_connections(other, int(pid)) == 2
            assert any("the command goes on" in line for line in watch.stdout)
            if comes_back:
                wait_for(lambda: other.value(COUNT_CONNECTIONS) == 3)
                # Lost again, with no time to come back before the result is to be drawn.
                watch.send_signal(signal.SIGSTOP)
                end_watching_connections(other, int(pid))
            other.rows(OPEN_GATE)
            wait_for(lambda: not other.rows("TABLE ringkm_progress"))
            watch.send_signal(signal.SIGCONT)
            said = watch.stdout.read()
            assert watch.wait(20) == 0
    finally:
        other.rows("SELECT pg_advisory_unlock_all()")
        other.rows("DROP ROLE caller_")
    assert "The command has ended: SELECT 1" in said
    assert ("The page shows its result" in said) == ('id="map"' in page_text()) == comes_back


def test_a_command_outlives_a_query_that_fails_to_watch_it(other):
    other.rows("CREATE ROLE caller_ LOGIN; REVOKE SELECT ON ringkm_progress FROM PUBLIC")
    try:
        result = run("-U", "caller_", "-c", "SELECT ringkm_cluster('{1}', 1), pg_sleep(0.3)")
        assert run("-U", "caller_", "--no-page").returncode == 1
    finally:
        other.rows("GRANT SELECT ON ringkm_progress TO PUBLIC; DROP ROLE caller_")
    assert result.returncode == 0
    assert result.stderr.count("permission denied") == 1
    assert "The page shows its result" in result.stdout


def test_without_a_command_a_lost_connection_is_the_end(other):
    with watching("--no-page") as watch:
        assert watch.stdout.readline() == "Waiting for a fit to start.\n"
        end_watching_connections(other, 0)
        assert watch.wait(20) == 2


def test_without_the_grants_it_shows_progress_and_names_them(other, connect):
    other.rows('CREATE ROLE "Plain user" LOGIN')
    grant = r'GRANT EXECUTE ON FUNCTION public\.ringkm_{} TO "Plain user";'
    fitter = connect(user="Plain user")
    try:
        with running(fitter, CONVERGED) as fit, Terminal("-U", "Plain user") as terminal:
            terminal.expect("(?s)no picture.*" + grant.format("peek") + r".*20,000 rows, run \d+")
            wait_for(lambda: "GRANT EXECUTE ON FUNCTION ringkm_peek" in page_text())
            terminal.type("f")
            terminal.expect(grant.format("finish"))
            assert not progress(other, fitter)["finishing"]

            for function in ("peek", "finish"):
                other.rows(re.search(grant.format(function), terminal.text)[0])
            await_picture()
            terminal.type("f")
            assert fit.result() == [(False,)]
            terminal.expect("The fit has ended")
            assert terminal.process.wait(10) == 0
    finally:
        other.rows('DROP OWNED BY "Plain user"; DROP ROLE "Plain user"')
    assert terminal.text.count("no picture") == 1


def test_the_title_and_the_command_are_in_the_clients_encoding():
    command = "SELECT ringkm_from_centers('{{1},{2}}', ringkm_options(dim_names => '{Größe}'))"
    arguments = ["ringkm-watch", "--title", "Müller", "-c", command]
    subprocess.run(
        [argument.encode("latin1") for argument in arguments],
        env=os.environ | {"PGCLIENTENCODING": "LATIN1"},
        check=True,
        timeout=30,
    )
    assert "<h1>Müller</h1>" in html.unescape(page_text())
    assert "<li>Größe</li>" in html.unescape(page_text())


def test_several_fits_need_a_pid(db, other):
    third = Database()
    other.rows(GATE)
    waiting = f"SELECT ringkm_cluster(v, 2) FROM {GATED}"
    with running(db, waiting) as first, running(third, waiting) as second:
        await_row(other, db), await_row(other, third)
        refused = run("--no-page")
        assert refused.returncode == 1
        assert re.findall(r"--pid (\d+)", refused.stderr) in (
            [str(db.pid), str(third.pid)],
            [str(third.pid), str(db.pid)],
        )
        with watching("--no-page", "--pid", third.pid) as watch:
            assert watch.stdout.readline() == f"Watching process {third.pid}.\n"
            assert re.match(r"0:00:\d\d  loading +100 rows$", watch.stdout.readline())
            other.rows(OPEN_GATE)
            assert watch.wait(20) == 0
        first.result(), second.result()
    third.connection.close()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--pid", "12x"], 1, '--pid must be a whole number from 1 to 2147483647, not "12x"'),
        (["--interval=nan"], 1, "--interval must be a number"),
        (["--pid=2147483647"], 1, "there is no server process 2147483647"),
        (["--pid=1", "-c", "SELECT"], 1, "cannot be used together"),
        (["--colour"], 1, "invalid option --colour"),
        (["-x"], 1, "invalid option -x"),
        (["-o"], 1, "option -o needs a value"),
        (["a", "b", "c"], 1, 'too many arguments, from "c" on'),
        (["-o", "."], 1, '"." exists and is not a plain file'),
        (["-o", "missing/page.html"], 1, "No such file or directory"),
        (["missing"], 2, 'database "missing" does not exist'),
        (["template1"], 1, 'database "template1" does not have the extension ringkm'),
    ],
)
def test_mistakes(arguments, status, message):
    result = run(*arguments)
    assert result.returncode == status
    assert message in result.stderr


def test_connection_options_and_a_schema_of_any_name(empty_database):
    database = Database(dbname=empty_database)
    database.rows('CREATE SCHEMA "My %s"; CREATE EXTENSION ringkm SCHEMA "My %s"')
    database.connection.close()
    host, port = os.environ["PGHOST"], os.environ["PGPORT"]
    bare = {"PATH": os.environ["PATH"]}
    command = 'SELECT "My %s".ringkm_cluster(ROW(i), 2) FROM generate_series(1, 9) i'
    for options in (
        ["-h", host, "-p", port, "-U", "postgres", "-d", empty_database, "-w"],
        [f"--host={host}", f"--port={port}", empty_database, "postgres"],
        [f"postgresql:///{empty_database}?host={host}&port={port}&user=postgres"],
    ):
        result = run(*options, "-c", command, env=bare)
        assert "The page shows its result." in result.stdout, result.stderr
    assert "--username" in run("-?").stdout


@pytest.fixture
def monitor(other):
    """A role with pg_read_all_stats that must give its password."""
    rules = data_directory() / "pg_hba.conf"
    before = rules.read_text()
    other.rows("CREATE ROLE monitor_ LOGIN PASSWORD 'sesame' IN ROLE pg_read_all_stats")
    other.rows("GRANT EXECUTE ON FUNCTION ringkm_peek, ringkm_finish TO monitor_")
    rules.write_text("local all monitor_ scram-sha-256\n" + before)
    other.rows("SELECT pg_reload_conf(), pg_sleep(0.2)")
    yield "monitor_"
    rules.write_text(before)
    other.rows("DROP OWNED BY monitor_; DROP ROLE monitor_; SELECT pg_reload_conf()")


def test_a_monitor_gives_one_password_and_gets_no_picture(db, other, monitor):
    assert run("-U", monitor, "-w").returncode == 2
    with running(db, FIT), Terminal("-U", monitor) as terminal:
        terminal.expect("Password: ")
        terminal.type("sesame\n")
        terminal.expect("permission denied to peek")
        terminal.type("f")
        terminal.expect("(?s)permission denied to finish.*20,000 rows")
        assert not progress(other, db)["finishing"]
    assert terminal.text.count("Password") == terminal.text.count("no picture") == 1
    assert "sesame" not in terminal.text


def test_the_page_updates_in_a_browser(db, other):
    driver = start_chromium()
    page = Page(driver, Path("a #1.html").resolve())

    def shows(selector, pattern):
        with suppress(WebDriverException):  # in the middle of a reload
            return re.search(pattern, " ".join(page.texts(selector)))
        return False

    def version():
        return page.attributes("#watch", "data-version")

    growing = 'ringkm_cluster(v, 2, \'{"max_k": 2000, "restarts": 5}\')'
    try:
        with watching("-o", page.path) as watch:
            wait_for(page.path.exists)
            driver.get(page.path.as_uri())
            wait_for(lambda: shows("#watch", "No fit is running"))
            with running(db, f"SELECT {growing} FROM watched") as fit:
                wait_for(lambda: shows("#watch", r"20,000 rows, \d+ clusters, run \d+"))
                wait_for(lambda: shows("#about h2", "Cluster"))
                finish(other, db)
                fit.result()
            assert watch.wait(20) == 0
        wait_for(lambda: shows("#watch", "The fit has ended"))

        # While the picture is held it stays, and its selection outlasts the reload that follows.
        with running(db, FIT) as fit, watching("-o", page.path) as watch:
            wait_for(lambda: "ringkmWatch" in page_text(page.path))
            await_picture(page.path)
            driver.refresh()
            wait_for(lambda: page.each("#watch input", "e.checked = true"))
            held = version()
            page.press("#members tbody tr:nth-child(4) button")
            chosen = page.selection
            finish(other, db)
            fit.result()
            assert watch.wait(20) == 0
        wait_for(lambda: shows("#watch", "no longer being updated"))
        assert version() == held
        page.press("#watch input")
        wait_for(lambda: shows("#watch", "The fit has ended") and shows("#about h2", chosen))
        errors = [entry["message"] for entry in driver.get_log("browser")]
        assert [error for error in errors if ".live.js" not in error] == []
    finally:
        driver.quit()

"""An ordinary user cannot lift an administrator's cap by setting it before the library loads."""

from contextlib import suppress

import pytest
from psycopg import errors

from servers import own_server, run_as_server
from support import wait_for

# The administrator's value, and the user's.
CAPS = {
    "ringkm.memory_limit": ("1MB", "512kB"),
    "ringkm.max_threads": ("77", "78"),
    "ringkm.device": ("auto:3", "opencl"),
    "ringkm.device_memory_limit": ("3MB", "0"),
    "ringkm.device_timeout": ("7s", "0"),
}
CAPPED = [cap for cap, _ in CAPS.values()]
LOAD = "SELECT ringkm_options()"
SHOW = f"SELECT ARRAY[{', '.join(f'current_setting({name!r})' for name in CAPS)}]"
FIT = "SELECT ringkm_cluster('{1}'::real[], 1)"
MODEL = "ringkm_from_centers('{{1},{2},{4}}')"
USES_OF_THE_CAPS = [
    FIT,
    "SELECT ringkm_label('{1}'::real[], 1) OVER ()",
    "SELECT ringkm_cluster_rows('SELECT 1, ARRAY[1]', 1)",
    "SELECT ringkm_minimize('bowl(float8[])', '{0}', '{1}')",
    f"SELECT ringkm_assign('{{1}}'::real[], {MODEL})",
    f"SELECT ringkm_nearest('{{1}}'::real[], {MODEL}, 2)",
    f"SELECT ringkm_score('{{1}}'::real[], {MODEL})",
    f"SELECT ringkm_step('{{1}}'::real[], {MODEL})",
    f"SELECT ringkm_layout({MODEL}, 0)",
    "SELECT ringkm_devices()",
]
# Loads the library in a parallel worker, and not in its leader.
IN_A_WORKER = f"""
    CREATE FUNCTION in_a_worker() RETURNS text[] PARALLEL SAFE LANGUAGE plpgsql
    AS $$ BEGIN EXECUTE '{LOAD}'; RETURN ({SHOW}); END $$"""


def for_each_cap(template, value=0):
    return [template.format(name, values[value]) for name, values in CAPS.items()]


@pytest.fixture(scope="module")
def server():
    with own_server() as server:
        server.execute(f"CREATE EXTENSION ringkm; CREATE ROLE guest LOGIN; {IN_A_WORKER}")
        server.execute("ALTER DATABASE postgres OWNER TO guest")
        server.execute("CREATE FUNCTION bowl(x float8[]) RETURNS float8 RETURN x[1] * x[1]")
        server.execute("GRANT EXECUTE ON FUNCTION ringkm_devices TO guest")
        clauses = " ".join(for_each_cap("SET {} = '{}'", 1))
        server.execute(f"""CREATE FUNCTION with_clauses() RETURNS void {clauses}
            LANGUAGE plpgsql AS $$ BEGIN EXECUTE '{LOAD}'; END $$""")
        yield server


def restart(server, options=""):
    run_as_server("pg_ctl", "restart", "-D", server.data, "-l", server.log, "-o", options or "-F")


@pytest.fixture(scope="module", params=["file", "command line", "SYSTEM", "DATABASE", "ROLE"])
def capped(request, server):
    """The server, with every cap set in one of the administrator's ways."""
    files = {path: path.read_text() for path in server.data.glob("postgresql*.conf")}
    target = {"DATABASE": "DATABASE postgres", "ROLE": "ROLE guest", "SYSTEM": "SYSTEM"}
    with server.connected() as admin:
        if request.param == "file":
            server.configure(dict(zip(CAPS, CAPPED, strict=True)))
        elif request.param in target:
            for statement in for_each_cap(f"ALTER {target[request.param]} SET {{}} = '{{}}'"):
                admin.rows(statement)
    restart(server, " ".join(for_each_cap("-c {}={}")) if request.param == "command line" else "")
    yield server
    server.execute("ALTER DATABASE postgres RESET ALL; ALTER ROLE guest RESET ALL")
    for path, text in files.items():
        path.write_text(text)


def use_a_worker(db):
    [name] = db.column(
        "SELECT name FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query')"
    )
    db.set({name: "on"})


def test_every_superusers_setting_is_tried(db):
    ours = "SELECT name FROM pg_settings WHERE name LIKE 'ringkm.%' AND context = 'superuser'"
    assert set(db.column(ours)) == set(CAPS)


def test_connection_options_are_refused_for_good(capped):
    for option in [*for_each_cap("-c {}={}", 1), "--RINGKM.Memory-Limit=junk"]:
        with capped.connected(user="guest", options=option) as guest:
            for before in ("SELECT", "SELECT", "RESET ALL", "DISCARD ALL"):
                guest.rows(before)
                with pytest.raises(errors.InsufficientPrivilege, match=r"(?i)parameter .ringkm"):
                    guest.rows(FIT)
        with capped.connected(user="guest", options=option) as guest:
            use_a_worker(guest)
            with pytest.raises(errors.InsufficientPrivilege):
                guest.rows("SELECT in_a_worker()")


@pytest.mark.parametrize("preloaded", [False, True])
def test_only_uses_of_the_caps_are_refused(server, preloaded):
    libraries = "ringkm" if preloaded else "plpgsql"
    server.execute(f"ALTER ROLE guest SET session_preload_libraries = {libraries}")
    with server.connected(user="guest", options="-c ringkm.memory_limit=1TB") as guest:
        server.execute("ALTER ROLE guest RESET session_preload_libraries")
        with guest.connection.transaction(force_rollback=True):
            guest.rows("CREATE MATERIALIZED VIEW plain AS SELECT 1")
            guest.rows("REFRESH MATERIALIZED VIEW plain")
        with pytest.raises(errors.InsufficientPrivilege):
            guest.rows("SET ringkm.refused_cap = ''")
        for query in USES_OF_THE_CAPS:
            with pytest.raises(errors.InsufficientPrivilege, match="PGOPTIONS"):
                guest.rows(query)

        # Workers load the libraries that their leader has.
        use_a_worker(guest)
        assert guest.value("SELECT 1") == 1
        label = f"SELECT ringkm_assign(ARRAY[i], {MODEL}) FROM generate_series(1, 2) i"
        with pytest.raises(errors.InsufficientPrivilege, match="parallel worker"):
            guest.rows(label)


def test_statements_leave_the_cap(capped):
    def each(*templates):
        return "; ".join(line for template in templates for line in for_each_cap(template, 1))

    plain, local, reset = "SET {} = '{}'", "SET LOCAL {} = '{}'", "RESET {}"
    for before, after in [
        (each(plain), "RESET ALL"),
        (each("SELECT set_config('{}', '{}', false)"), "DISCARD ALL"),
        (each(plain, reset), "SELECT"),
        (f"BEGIN; {each(local)}", "COMMIT"),
        (f"BEGIN; {each(plain, local)}", "COMMIT"),
        (f"BEGIN; {each(reset, local)}", "COMMIT"),
        (f"{each(plain)}; COMMIT; BEGIN; {each(reset)}", "ROLLBACK"),
        (f"BEGIN; {each(plain)}; SAVEPOINT s; {each(local)}", "ROLLBACK TO s"),
        ("SELECT with_clauses()", "SELECT"),
        ("ALTER ROLE guest RESET ALL; ALTER DATABASE postgres RESET ALL", "SELECT"),
    ]:
        with capped.connected(user="guest") as guest:
            guest.rows(before)
            guest.rows(LOAD)
            assert guest.value(SHOW) == CAPPED, before
            guest.rows(after)
            assert guest.value(SHOW) == CAPPED, (before, after)


def test_stored_settings_cannot_be_changed(capped):
    with capped.connected(user="guest") as guest:
        for target in ("ROLE guest", "DATABASE postgres"):
            for change in for_each_cap("SET {} = '{}'", 1) + for_each_cap("RESET {}"):
                # Resetting what is not there is no error.
                with suppress(errors.InsufficientPrivilege):
                    guest.rows(f"ALTER {target} {change}")
    with capped.connected(user="guest") as guest:
        guest.rows(LOAD)
        assert guest.value(SHOW) == CAPPED


def test_a_parallel_worker_that_loads_the_library(capped):
    with capped.connected(user="guest") as guest:
        use_a_worker(guest)
        assert guest.value("SELECT in_a_worker()") == CAPPED
        for statement in for_each_cap("SET {} = '{}'", 1):
            with guest.connection.transaction(force_rollback=True):
                guest.rows(statement)
                with pytest.raises(errors.InsufficientPrivilege, match="RESET ringkm"):
                    guest.rows("SELECT in_a_worker()")

        # Once the leader has the library, it sends what it has kept.
        guest.rows("SET ringkm.memory_limit = '1TB'")
        guest.rows(LOAD)
        assert guest.value("SELECT in_a_worker()") == CAPPED


def test_a_reload_and_a_grant():
    with own_server() as server:
        server.execute("CREATE EXTENSION ringkm; CREATE ROLE guest LOGIN")
        option = "-c ringkm.memory_limit=5MB"
        with (
            server.connected(user="guest", options=option) as by_option,
            server.connected(user="guest") as by_statement,
        ):
            by_statement.rows("SET ringkm.memory_limit = '5MB'")
            server.configure({"ringkm.memory_limit": "1MB", "ringkm.threads": 3})
            server.execute("SELECT pg_reload_conf()")
            reloaded = "SELECT current_setting('ringkm.threads', true)"
            wait_for(lambda: by_option.value(reloaded) and by_statement.value(reloaded))
            by_statement.rows(LOAD)
            assert by_statement.value("SHOW ringkm.memory_limit") == "1MB"
            with pytest.raises(errors.InsufficientPrivilege):
                by_option.rows(FIT)

        server.execute("GRANT SET ON PARAMETER ringkm.memory_limit TO guest")
        for user in ("guest", "postgres"):
            with server.connected(user=user, options=f"{option} -c ringkm.threads=2") as allowed:
                allowed.rows(FIT)
                assert allowed.value("SHOW ringkm.memory_limit") == "5MB"

"""The manual's examples run, in order and in a new database for each page, and it has no gaps."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from backups import contents, restored
from servers import own_server
from shards import running_cluster
from support import need_extension

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([ROOT / "README.md", *DOCS.glob("*.md")])
# They are in a schema of their own, so that a page may create others of the same name.
TABLES = (HERE / "example_tables.sql").read_text()
CREATE = "CREATE EXTENSION ringkm;\n"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for marked, text in FENCE.findall(page.read_text()) if marked == language]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def each_page_with(language):
    return each_page([page for page in PAGES if blocks(page, language)])


def run_sql(script, *target):
    """Returns the notices and warnings."""
    if "CREATE EXTENSION vector" in script:
        need_extension("vector")
    psql = ["psql", "-Xq", "-vON_ERROR_STOP=1", "--echo-errors", "-o/dev/null", *target]
    result = subprocess.run(psql, input=script, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    return result.stderr


@each_page_with("sql")
def test_sql_examples_run_and_restore(page, empty_database, connect):
    script = "".join(blocks(page, "sql"))
    run_sql(
        TABLES + ("" if "CREATE EXTENSION ringkm" in script else CREATE) + script, empty_database
    )
    expected = contents(connect(dbname=empty_database))
    for parallel in (False, True):
        with restored(empty_database, parallel) as copy:
            assert contents(copy) == expected


@each_page([page for page in PAGES if "ringkm_" in "".join(blocks(page, "sql"))])
def test_sql_examples_with_the_extension_outside_the_search_path(page, empty_database):
    script = "".join(blocks(page, "sql")).replace(CREATE, "")
    script = re.sub(r"\bringkm_", '"Else where".ringkm_', script)
    create = 'CREATE SCHEMA "Else where"; CREATE EXTENSION ringkm SCHEMA "Else where";\n'
    run_sql(TABLES + create + script, empty_database)


def test_the_examples_for_postgres_fdw(empty_database):
    """Blocks that need shards are marked pgsql. The page's others then run on those shards too."""
    page = DOCS / "sharding.md"
    _, on_shard, on_coordinator, steps = blocks(page, "pgsql")
    with own_server() as shard:
        shard.execute("CREATE DATABASE lab")
        shard.execute("CREATE ROLE reader LOGIN IN ROLE pg_read_all_data, pg_write_all_data")
        twin = "CREATE TABLE particles_b (LIKE particles_a);"
        run_sql(on_shard + twin, "-h", shard.host, "lab")

        setup = re.sub(r"host '[^']*'", f"host '{shard.host}'", on_coordinator)
        assert "example.com" not in setup
        fill = "INSERT INTO particles SELECT * FROM examples.particles WHERE site > 0;\n"
        script = TABLES + setup + fill + "".join(blocks(page, "sql")) + steps
        assert "WARNING" not in run_sql(script, empty_database)


def test_the_example_for_citus():
    page = DOCS / "sharding.md"
    setup, fit = blocks(page, "pgsql")[0], blocks(page, "sql")[0]
    with running_cluster("citus") as cluster:
        script = "DROP EXTENSION ringkm;\n" + TABLES + setup + fit
        assert "WARNING" not in run_sql(script, "-h", cluster.coordinator.host)


@each_page_with("python")
def test_python_examples(page, empty_database):
    run_sql(TABLES + CREATE, empty_database)
    settings = {"PGDATABASE": empty_database, "PGOPTIONS": "-csearch_path=public,examples"}
    script = "".join(blocks(page, "python"))
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)


def test_the_example_of_a_model_is_what_the_server_writes(db):
    [text] = blocks(DOCS / "model-format.md", "json")
    assert db.value("SELECT %s::ringkm_model::text", text) == text.rstrip()


@each_page(PAGES)
def test_no_example_escapes_by_its_language(page):
    languages = {marked for marked, _ in FENCE.findall(page.read_text())}
    only_here = {"sharding.md": "pgsql", "model-format.md": "json", "architecture.md": "text"}
    assert languages <= {"sql", "python", "sh", "console", only_here.get(page.name)}


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_names_every_function_option_and_setting(db):
    """A function is for users if it names its arguments, but for three that serve others."""
    names = db.column("""
        SELECT proname::text FROM pg_proc
        WHERE proname LIKE 'ringkm%' AND proargnames IS NOT NULL
          AND proname NOT IN ('ringkm_running_fits', 'ringkm_pass_row', 'ringkm_vector')
        UNION SELECT unnest(proargnames) FROM pg_proc WHERE proname = 'ringkm_options'
        UNION SELECT name FROM pg_settings WHERE name LIKE 'ringkm.%'
    """).tolist()
    reference = (DOCS / "sql.md").read_text() + (DOCS / "gpu.md").read_text()
    assert len(names) > 50
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []

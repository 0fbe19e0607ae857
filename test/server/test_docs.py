"""Every SQL and Python block of the manual runs: in order, in a new database for each page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])


def examples(page, language):
    pattern = rf"^ *```{language}\n(.*?)^ *```"
    return "\n".join(re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL))


def each_page_with(language):
    pages = [page for page in PAGES if examples(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_sql(script, database):
    # The tables are in a schema of their own, so that a page may create others of the same name.
    setup = (HERE / "example_tables.sql").read_text()
    if not re.search(r"CREATE EXTENSION (IF NOT EXISTS )?ringkm", script):
        setup += "CREATE EXTENSION ringkm;\n"

    psql = ["psql", "-Xq", "-vON_ERROR_STOP=1", "--echo-errors", "-o/dev/null", database]
    result = subprocess.run(psql, input=setup + script, text=True, capture_output=True)

    assert result.returncode == 0, result.stderr


@each_page_with("sql")
def test_sql_examples(page, other, empty_database):
    script = examples(page, "sql")
    has_pgvector = other.value("SELECT 'vector' IN (SELECT name FROM pg_available_extensions)")
    if "CREATE EXTENSION vector" in script and not has_pgvector:
        pytest.skip("pgvector is not installed")
    run_sql(script, empty_database)


@each_page_with("python")
def test_python_examples(page, empty_database):
    run_sql("", empty_database)
    settings = {"PGDATABASE": empty_database, "PGOPTIONS": "-csearch_path=public,examples"}
    script = examples(page, "python")
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

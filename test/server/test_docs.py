"""Every ```sql block of the manual runs: in order, in a new database for each page."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def examples(page):
    return re.findall(r"^ *```sql\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)


PAGES = [page for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if examples(page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples(page, empty_database):
    script = "\n".join(examples(page))
    # The tables are in a schema of their own, so that a page may create others of the same name.
    setup = (HERE / "example_tables.sql").read_text()
    if not re.search(r"CREATE EXTENSION (IF NOT EXISTS )?ringkm", script):
        setup += "CREATE EXTENSION ringkm;\n"

    psql = ["psql", "-Xq", "-vON_ERROR_STOP=1", "--echo-errors", "-o/dev/null", empty_database]
    result = subprocess.run(psql, input=setup + script, text=True, capture_output=True)

    assert result.returncode == 0, result.stderr

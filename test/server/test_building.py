"""A plain make works or names what is missing, and the packages say what they hold."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
META = json.loads((ROOT / "META.json").read_text())
PG_CONFIG = shutil.which(os.environ.get("PG_CONFIG", "pg_config"))
OBJECTS = ["src/core/base/hash.o", "src/pg/arguments.o"]


def pg_config(option):
    return Path(subprocess.check_output([PG_CONFIG, option], text=True).strip())


@pytest.fixture
def make(tmp_path):
    """Compiles two files in a copy of the sources, and returns the errors, or None."""
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("*.[od]"))
    for name in ("Makefile", "flags.mk", "META.json"):
        shutil.copy(ROOT / name, tmp_path)

    def run(*arguments):
        command = ["make", "-s", f"PG_CONFIG={PG_CONFIG}", "WITH_OPENCL=no", *arguments, *OBJECTS]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert all((tmp_path / name).exists() == (result.returncode == 0) for name in OBJECTS)
        return result.stderr if result.returncode else None

    return run


@pytest.fixture
def foreign_server(tmp_path):
    """A pg_config that names a compiler, and a flag, that are not to be had."""
    pgxs, program = tmp_path / "pgxs.mk", tmp_path / "pg_config"
    real = pg_config("--pgxs")
    pgxs.write_text(f"PGXS := {real}\ninclude {real}\nCC = absent-cc\nCFLAGS += --absent-flag\n")
    program.write_text(f"""#!/bin/sh
        case $1 in --cc) echo absent-cc ;; --pgxs) echo {pgxs} ;; *) exec {PG_CONFIG} "$@" ;; esac
    """)
    program.chmod(0o755)
    return f"PG_CONFIG={program}"


@pytest.mark.parametrize("choice", [[], ["CC=clang-22"]])
def test_a_server_whose_compiler_is_missing(make, foreign_server, choice):
    assert make(foreign_server, *choice) is None


def test_a_missing_compiler_is_named(make):
    errors = make("CC=absent-cc")
    assert "absent-cc is missing" in errors
    assert "xxhash" not in errors


@pytest.mark.parametrize(
    "compiler", ["gcc -U__GNUC__ -D__GNUC__=15", "clang-22 -U__clang_major__ -D__clang_major__=21"]
)
def test_an_older_compiler_is_refused(make, compiler):
    assert "needs GCC 16 or Clang 22" in make(f"CC={compiler}")


def test_a_missing_pg_config_is_named(make):
    assert "pass PG_CONFIG=" in make("PG_CONFIG=absent-pg_config")


def with_changed_header(directory, name, macro, value):
    """make's argument for the real header, with another value of one macro."""
    text = f"#include_next <{name}>\n#undef {macro}\n#define {macro} {value}\n"
    (directory / "changed").mkdir()
    (directory / "changed" / name).write_text(text)
    return f"CC=cc -I{directory}/changed"


@pytest.mark.parametrize(("version", "is_refused"), [(704, True), (800, False)])
def test_xxhash_before_0_8(make, tmp_path, version, is_refused):
    errors = make(with_changed_header(tmp_path, "xxhash.h", "XXH_VERSION_NUMBER", version))
    assert "needs xxHash 0.8" in errors if is_refused else errors is None


def test_the_oldest_postgresql_is_the_one_in_meta_json(make, tmp_path):
    assert META["prereqs"]["runtime"]["requires"]["PostgreSQL"] == "15.1.0"
    errors = make(with_changed_header(tmp_path, "pg_config.h", "PG_VERSION_NUM", 150000))
    assert "needs PostgreSQL 15.1" in errors


def test_every_file_gives_the_same_version(db):
    installed = db.value("SELECT extversion FROM pg_extension WHERE extname = 'ringkm'")
    debian = re.match(r"ringkm \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
    assert META["version"] == META["provides"]["ringkm"]["version"] == debian
    assert debian.startswith(f"{installed}.")
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == installed

"""Fuzzes the text and binary readers of models, starting from those in models/ and models2/.

By default it is a short run with a fixed seed. FUZZ_SECONDS makes it a long one with a new seed.
An input that fails is saved in build/fuzz. Once it passes, move it to test/fuzz/inputs, whose
files seed every run.
"""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from servers import as_server, create_data, run_as_server
from support import build_with

HERE = Path(__file__).parent
INPUTS, FAILURES = HERE.parent / "fuzz/inputs", HERE.parents[1] / "build/fuzz"
SECONDS = os.environ.get("FUZZ_SECONDS")
EXTENT = [f"-max_total_time={SECONDS}"] if SECONDS else ["-runs=30000", "-seed=1"]
CLANG = "clang-22"
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"


def sanitized(directory):
    """An environment that runs an ordinary server program under the address sanitizer."""
    # Left to the first malloc, the sanitizer would start under one of gettext's locks, and hang.
    starter = directory / "starter.so"
    compile_nothing = [CLANG, "-xc", "/dev/null", "-shared", "-fPIC", "-fsanitize=address"]
    subprocess.run([*compile_nothing, "-Wl,-z,initfirst", "-o", starter], check=True, umask=0o022)
    runtime = [CLANG, f"-print-file-name=libclang_rt.asan-{platform.machine()}.so"]
    return os.environ | {
        "LD_PRELOAD": f"{subprocess.check_output(runtime, text=True).strip()} {starter}",
        # The stack must be the real one, since PostgreSQL measures its depth.
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
    }


def save_failure(path, form):
    """Returns the input itself, since a CI machine keeps only its log."""
    FAILURES.mkdir(parents=True, exist_ok=True)
    print("saved", shutil.copyfile(path, FAILURES / f"{path.name}.{form}"))
    return path.read_bytes()


@pytest.mark.parametrize("form", ["json", "binary"])
def test_reader(server_directory, form):
    library, data, corpus = (server_directory / name for name in ("fuzzer.so", "data", "corpus"))
    build_with(HERE.parent / "fuzz/models.mk", "fuzzer", library, f"CC={CLANG}", copt=SANITIZERS)
    create_data(data)
    run_as_server("mkdir", corpus)
    for model in [*HERE.glob(f"models*/*.{form}"), *INPUTS.glob(f"*.{form}")]:
        shutil.copy(model, corpus)

    words = ["fuzzer", *EXTENT, "-max_len=4096", "-timeout=20"]
    words += [f"-artifact_prefix={server_directory}/", str(corpus)]
    script = (
        f"CREATE FUNCTION fuzz_models(bool, text[]) RETURNS int AS '{library}' LANGUAGE C\n"
        f"SELECT fuzz_models({form == 'binary'}, ARRAY{words})\n"
    )
    try:
        result = subprocess.run(
            ["postgres", "--single", "-D", data, "postgres"],
            input=script,
            env=sanitized(server_directory),
            capture_output=True,
            text=True,
            errors="replace",
            # The fuzzer limits each input. This is for a hang outside it, even on a busy machine.
            timeout=1200 + int(SECONDS or 0),
            **as_server(),
        )
    finally:
        failing = [save_failure(path, form) for path in server_directory.glob("*-*")]

    print(result.stderr[-5000:])
    assert (result.returncode, failing) == (0, [])
    assert int(re.findall(r"DONE +cov: (\d+)", result.stderr)[0]) > 500

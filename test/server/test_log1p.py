"""Results do not depend on the C library's mathematics, whose last bits vary between machines."""

import hashlib
import math
import subprocess
from decimal import Context, Decimal
from pathlib import Path

import numpy as np

from servers import own_server

ROOT = Path(__file__).parents[2]
LOGARITHMS = """
    SELECT ringkm_distance(ARRAY[x], ringkm_from_centers('{{0}}', '{"transform": "log1p"}'))
    FROM unnest(%s::float8[]) WITH ORDINALITY u (x, n) ORDER BY n"""
VALUES = [i / 997 for i in range(1, 20_001)]
# IEEE 754 fixes the results of these, and of sqrt, which is an instruction.
EXACT = {"ceil", "floor", "fma", "fmax", "fmin", "ilogb", "ldexp", "lround", "nextafter", "round"}
EXACT |= {"copysign", "fabs", "frexp", "lrint", "nearbyint", "rint", "scalbn", "sqrt", "trunc"}


def logarithms(db, values):
    return [distance for [distance] in db.rows(LOGARITHMS, values)]


def test_accuracy(db):
    values = [*VALUES[::10], *np.geomspace(1e-140, 1e100, 500), *-np.geomspace(1e-140, 0.999, 500)]
    wide, enough = Context(prec=600), Context(prec=40)
    for x, found in zip(values, logarithms(db, values), strict=True):
        exact = abs(enough.ln(wide.add(1, Decimal(x))))
        assert abs(Decimal(found) - exact) < Decimal(math.ulp(exact))


def test_the_same_bits_whichever_routines_the_c_library_picks(db, monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-FMA,-AVX2")
    with own_server() as server:
        server.execute("CREATE EXTENSION ringkm")
        with server.connected() as plain:
            plain.set({"ringkm.simd": "portable"})
            found = logarithms(plain, VALUES)
    assert found == logarithms(db, VALUES)
    assert hashlib.sha256(np.array(found, ">f8")).hexdigest()[:16] == "9448d2159ba31578"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def symbols(*arguments):
    return {line.split()[0].split("@")[0] for line in output("nm", "-P", *arguments).splitlines()}


def test_only_drawings_call_inexact_functions():
    """Those are STABLE, so no index or generated column holds them."""
    library = symbols("-D", "--defined-only", output("cc", "-print-file-name=libm.so.6"))
    built = Path(output(ROOT / "scripts/build"))
    objects = [built / c.relative_to(ROOT).with_suffix(".o") for c in ROOT.glob("src/**/*.c")]
    objects = [path for path in objects if path.exists() and path.parent.name != "view"]
    called = symbols("-u", *objects) & library
    assert "ldexp" in called
    assert {name for name in called if not {name, name.removesuffix("f")} & EXACT} == set()

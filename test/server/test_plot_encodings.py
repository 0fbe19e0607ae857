"""Plots of names whose bytes a SQL_ASCII database has never checked."""

from support import connected


def test_bytes_that_are_not_utf8_are_replaced(other):
    other.rows("CREATE DATABASE bytes TEMPLATE template0 ENCODING 'SQL_ASCII'")
    try:
        with connected(dbname="bytes", client_encoding="UTF8") as db:
            db.rows("CREATE EXTENSION ringkm")
            page = db.value(r"""
                SELECT ringkm_report(ringkm_from_centers('{{1,2},{3,4}}', ringkm_options(
                    dim_names => ARRAY[E'M\xfcller', E'M\xc3\xbcller'])), E'Caf\xe9')""")
    finally:
        other.rows("DROP DATABASE bytes (FORCE)")
    assert "<li>M&#65533;ller</li><li>M&#252;ller</li>" in page
    assert "<h1>Caf&#65533;</h1>" in page

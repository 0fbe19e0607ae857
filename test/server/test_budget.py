"""k-means whose centers cannot fit is refused with a limit that is enough."""

import re
from contextlib import suppress

import numpy as np
import pytest
from psycopg import errors

from database import literal
from support import assert_holds_nothing

ALLOWANCE = 44  # MB beyond the limit that centers may take
QUICK = {"init": "random", "max_iter": 1}
FITS = {
    "plain": f"ringkm_cluster(v, 120, {literal(QUICK)}) FROM t",
    "search": "ringkm_cluster(v, 120) FROM t",
    "weights": f"ringkm_cluster(v, 120, {literal(QUICK)}, w) FROM t",
    "restarts": f"ringkm_cluster(v, 120, {literal(QUICK | {'restarts': 2})}) FROM t",
    "max_k": f"ringkm_cluster(v, 119, {literal(QUICK | {'max_k': 120})}) FROM t",
    "refine": "ringkm_refine(v, (SELECT model FROM start)) FROM t",
    "step": "ringkm_step(v, (SELECT model FROM start)) FROM t",
    "distributed": f"ringkm_cluster_distributed('t', 'v', 120, {literal(QUICK)})",
}


def fit_within(db, megabytes, fit):
    db.set({"ringkm.memory_limit": f"{megabytes}MB"})
    return db.value(f"SELECT clusters FROM (SELECT {fit}) f (model), ringkm_info(model)")


def stated_need(db, megabytes, fit):
    with pytest.raises(errors.ConfigurationLimitExceeded) as refusal:
        fit_within(db, megabytes, fit)
    return int(re.findall(r"needs.* (\d+) MB", refusal.value.diag.message_primary)[0])


@pytest.mark.parametrize("name", FITS)
def test_the_stated_need_is_enough_and_not_far_too_much(db, name):
    rows = np.random.default_rng(0).standard_normal((130, 24_000), dtype=np.float32)
    db.load("t", [rows], weighted=True)
    db.store_model("start", f"SELECT {FITS['plain']}")
    need = stated_need(db, 1, FITS[name])
    assert stated_need(db, max(2, need // 2 - ALLOWANCE), FITS[name]) == need
    assert fit_within(db, need, FITS[name]) >= 119
    assert_holds_nothing(db)


def test_few_distinct_rows_need_few_centers(db):
    db.load("t", [np.tile(np.random.default_rng(0).standard_normal((3, 12_000)), (50, 1))])
    assert fit_within(db, 1, "ringkm_cluster(v, 150) FROM t") == 3


@pytest.mark.parametrize("name", ["plain", "refine", "step"])
def test_threads_take_nothing_that_the_centers_need(db, name):
    """Under the least limit, in steps of 4 MB, that serves one thread."""
    db.load("t", [np.random.default_rng(0).standard_normal((130, 12_000), dtype=np.float32)])
    db.store_model("start", f"SELECT {FITS['plain']}")
    db.set({"ringkm.threads": 1})
    for megabytes in range(1, 100, 4):
        with suppress(errors.ConfigurationLimitExceeded):
            clusters = fit_within(db, megabytes, FITS[name])
            break
    db.set({"ringkm.threads": 40})
    assert fit_within(db, megabytes, FITS[name]) == clusters

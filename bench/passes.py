"""The time and plan of each pass of a distributed fit, for the benchmarks and the server tests."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from psycopg.errors import Diagnostic

from database import Database

Plan = dict[str, Any]


@dataclass
class Pass:
    seconds: float
    plan: Plan

    def nodes(self, *kinds: str) -> list[Plan]:
        found, waiting = [], [self.plan]
        while waiting:
            node = waiting.pop()
            waiting += node.get("Plans", [])
            found += [node] if node["Node Type"] in kinds else []
        return found


@contextmanager
def watching_passes(db: Database, count_rows: bool = True) -> Iterator[list[Pass]]:
    """Collects the plan of each pass of ringkm_cluster_distributed."""
    passes: list[Pass] = []

    def note(notice: Diagnostic) -> None:
        heading, _, text = (notice.message_primary or "").partition("plan:")
        if "ringkm_pass" in text:
            passes.append(Pass(float(heading.split()[1]) / 1000, json.loads(text)["Plan"]))

    settings = {"level": "notice", "format": "json", "nested_statements": "on", "timing": "off"}
    settings |= {"analyze": str(count_rows), "verbose": "on", "min_duration": "0"}
    db.rows("LOAD 'auto_explain'")
    db.connection.add_notice_handler(note)
    try:
        with db.using({f"auto_explain.log_{name}": value for name, value in settings.items()}):
            yield passes
    finally:
        db.connection.remove_notice_handler(note)

"""A statement beside its floor, the least that PostgreSQL must do for it, and perhaps a peer."""

from dataclasses import dataclass

from contenders import Contender, Statement, ratio
from harness import Bench, Row

ONE_BACKEND = {"max_parallel_workers_per_gather": 0, "jit": "off"}
MOST_OVER_FLOOR = 2


@dataclass
class Trial:
    name: str
    query: str
    floor: str
    peer: Contender | None = None

    @staticmethod
    def of_forms(name: str, template: str, ours: str, floor: str) -> "Trial":
        """Of two statements that differ only in the template's blank."""
        return Trial(name, template.format(ours), template.format(floor))


def compare(bench: Bench, shape: str, trial: Trial) -> Row:
    ours, floor = (Statement(bench.db, query, ONE_BACKEND) for query in (trial.query, trial.floor))
    return race(bench, {"input": shape, "statement": trial.name}, ours, floor, trial.peer)


def race(
    bench: Bench, heading: Row, ours: Statement, floor: Contender, peer: Contender | None = None
) -> Row:
    """A statement has a gap if it is far from its floor, and not ahead of a peer."""
    bench.race(ours, floor, *filter(None, [peer]))
    ahead = peer is not None and bool(peer.times) and ours.seconds <= peer.seconds
    return heading | {
        "ringkm": ours.timing,
        "memory": ours.peak,
        "floor": floor.timing,
        "ringkm / floor": ratio(ours, floor),
        "peer": peer.timing if peer else "",
        "lead": ratio(peer, ours) if peer else "",
        "verdict": "ok" if ahead or ours.seconds <= MOST_OVER_FLOOR * floor.seconds else "gap",
    }

"""Times one case on all the peers in turn, and checks that they agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cases import DISTINCT, Case, Trial
from draw import Array
from peers import CppPeer, Form, Peer
from results import TITLES, VARIANT, Result

COPY = "copy"
SLOW_SECONDS = 0.04
"""A call as long as this is its own average, and gets two turns at most."""
STREAKS = {"gaussian": 8, "hessian": 8, "jacobian": 8}
"""Turns in a row, for every peer. In these rows Dr.Jit needs a dozen calls to regain its speed after another's turn."""


@dataclass
class Contestant:
    peer: str
    form: Form
    by_wall: bool = False
    best: float = math.inf
    """Seconds per call."""
    allocations: int = 0

    def take_turn(self, seconds: float) -> None:
        # The other peers have emptied the cache.
        self.time(1)
        if self.best < 4 * seconds:
            self.time(math.ceil(seconds / self.best))

    def time(self, calls: int) -> None:
        timing = self.form.time(calls)
        self.best = min(self.best, max(timing.wall if self.by_wall else timing.cpu, 1e-7) / calls)
        self.allocations = timing.allocations

    def __str__(self) -> str:
        return TITLES[self.peer] + (f" ({self.form.name})" if self.form.name else "")


@dataclass
class Judge:
    peers: dict[str, Peer]
    ream_program: Callable[[Case], str]
    turns: int
    seconds: float
    peaks: dict[str, float] = field(default_factory=dict)
    """Flops per second, by type."""

    def __post_init__(self) -> None:
        self.probes = CppPeer(lambda case: f"loop_{case.dtype}")
        self.plain_loops = [CppPeer(self.probes.program_of, threads) for threads in (1, 2)]
        self.variants = {
            Trial.THREADS: CppPeer(self.ream_program, threads=2),
            Trial.TENFOLD: CppPeer(self.ream_program),
        }

    def race(self, entered: list[Contestant], turns: int, streak: int = 1) -> None:
        """Peers take turns, so a slow spell of the machine falls on all of them."""
        for turn in range(turns):
            for contestant in entered:
                if turn < 2 or contestant.best < SLOW_SECONDS:
                    contestant.take_turn(self.seconds)
                    for _ in range(streak - 1 if contestant.best < self.seconds else 0):
                        contestant.take_turn(self.seconds)

    def peak(self, dtype: str) -> float:
        if dtype not in self.peaks:
            (form,) = self.probes.load(Case("peak", dtype, 1, 1), [np.full((1, 1, 1), 0.5, dtype)])
            probe = Contestant("loop", form)
            self.race([probe], 20)
            self.peaks[dtype] = form.results[0].item() / probe.best
        return self.peaks[dtype]

    def copier(self, dtype: str, entries: int) -> Contestant:
        """A copy that touches as many entries, half by reading and half by writing."""
        count = max(1, entries // 32)
        (form,) = self.probes.load(Case(COPY, dtype, 1, count), [np.ones((min(count, DISTINCT), 1, 16), dtype)])
        return Contestant(COPY, form)

    def plain_pair(self, dtype: str) -> list[Contestant]:
        """The same arithmetic on one thread and on two."""
        case, factors = Case("threads", dtype, 1, 64), np.full((64, 1, 1), 0.5, dtype)
        return [Contestant("loop", peer.load(case, [factors])[0], by_wall=True) for peer in self.plain_loops]

    def enter(self, name: str, peer: Peer, case: Case, inputs: list[Array], result: Result) -> list[Contestant]:
        try:
            forms = peer.load(case, inputs)
        except Exception as error:  # A peer that fails must not cost the rest of the run.
            result.failures.append(f"{name} failed: {error!r:.200}")
            return []
        if name == "ream" and not forms:
            result.failures.append(f"bench/ream/{case.row.topic}.cpp has no such row")
        return [Contestant(name, form, case.trial is Trial.THREADS) for form in forms]

    def measure(self, case: Case) -> Result:
        result, inputs, peak = Result(case), case.inputs(), self.peak(case.dtype)
        variant = self.variants.get(case.trial)
        names = [name for name in self.peers if name == "ream" or not variant]
        entered = [one for name in names for one in self.enter(name, self.peers[name], case, inputs, result)]
        if not entered:
            return result
        for other in entered[1:]:
            if reason := case.disagreement(entered[0].form.results, other.form.results):
                result.failures.append(f"{other} disagrees with {entered[0]}: {reason}")
        if variant:
            batch = case.batch * (10 if case.trial is Trial.TENFOLD else 1)
            entered += self.enter(VARIANT, variant, replace(case, batch=batch), inputs, result)
        copy = self.copier(case.dtype, entered[0].form.entries + sum(case.count(x) * x[0].size for x in inputs))
        plain = self.plain_pair(case.dtype) if case.trial is Trial.THREADS else []
        self.race([*entered, *plain, copy], self.turns * (3 if variant else 1), STREAKS.get(case.name, 1))

        for contestant in sorted(entered, key=lambda contestant: -contestant.best):
            result.times[contestant.peer] = 1e9 * contestant.best / case.batch
            result.forms[contestant.peer] = contestant.form.name
        result.plain_gain = plain[0].best / plain[1].best if plain else 0
        result.allocations = entered[0].allocations
        result.limit = 1e9 * max(copy.best / case.batch, case.row.flops(case.n) / peak)
        return result

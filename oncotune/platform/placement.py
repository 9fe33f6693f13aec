"""How much room there is for jobs, what share of a GPU each needs, and which get another try."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from oncotune.platform.journal import Record
from oncotune.platform.trial import Trial

# Beyond the peak that torch reports: the driver's own memory, and fragments.
HEADROOM = 1.25
# A job whose worker dies this often without its saving a step is taken to be the cause.
MOST_LOSSES = 3

Job = tuple[int, int]
"""A trial's id, and 0 or the fold of one of its reruns."""


@dataclass
class Placement:
    workers: int
    gpus: int
    running: dict[Job, float] = field(default_factory=dict)
    """Each one's share of a GPU."""
    needs: dict[Hashable, float] = field(default_factory=lambda: defaultdict(float))
    """The most that any trial of a system and regime has needed."""
    losses: Counter[Job] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.least_share = 1 / math.ceil(self.workers / self.gpus) if self.gpus else 0

    def _share(self, need: float) -> float:
        """Shares come in few sizes, since a worker is reused only for one like its last."""
        share = self.least_share
        while 0 < share < min(need, 1):
            share = 1 / max(round(1 / share) // 2, 1)
        return share

    @property
    def has_room(self) -> bool:
        shares = sum(self.running.values()) + self.least_share
        return len(self.running) < self.workers and shares <= self.gpus + 1e-9

    @property
    def at_once(self) -> int:
        """How many of the largest jobs can run together."""
        share = self._share(max(self.needs.values(), default=0))
        return max(min(self.workers, round(self.gpus / share)) if share else self.workers, 1)

    def start(self, trial: Trial, fold: int = 0) -> None:
        self.running[trial.id, fold] = self._share(self.needs[trial.system, trial.regime])

    def retries(self, trial: Trial, fold: int, report: Record) -> bool:
        """Takes note of a report, and says whether it is a setback after which the job goes on."""
        job, kind = (trial.id, fold), (trial.system, trial.regime)
        share = self.running[job]
        self.needs[kind] = max(self.needs[kind], HEADROOM * report.get("gpu_memory", 0))
        if report.get("saved"):
            del self.losses[job]
        if report.get("out_of_memory") and 0 < share < 1:
            self.needs[kind] = max(self.needs[kind], share * HEADROOM)
            return True
        if report.get("lost"):
            self.losses[job] += 1
            return self.losses[job] < MOST_LOSSES
        return False

"""A study as its journal tells it. Reading one needs only the standard library."""

import json
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from oncotune.errors import UserError
from oncotune.platform import journal
from oncotune.platform.journal import Record
from oncotune.platform.trial import State, Trial, champions_of, merit

Location = str | PathLike[str]
AUDIT, SPLIT = "audit.json", "split.json"
TEST_EXTRAS = "empty_mask", "majority", "per_class", "confusion"


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.header = journal.read_header(folder)
        self.trials: list[Trial] = []
        self.tests: list[Record] = []
        self.budget: Record = {"trials": None, "seconds": None}
        self.seconds = 0.0
        self.state = "stopped"
        for record in journal.read_records(folder):
            try:
                self.apply(record)
            except (KeyError, IndexError, TypeError):
                raise journal.damaged(folder / journal.JOURNAL) from None

    def apply(self, record: Record) -> None:
        self.seconds = record["at"]
        match record["event"]:
            case "run_started":
                self.halt("running")
                self.budget = record["budget"]
            case "run_ended":
                self.halt(record["state"])
            case "trial_started":
                self.trials.append(
                    Trial(record["trial"], record["system"], record["config"], record["default"])
                )
            case "trial_resumed":
                trial = self.trials[record["trial"]]
                trial.state, trial.steps = State.RUNNING, trial.steps[: record["step"]]
            case "step":
                self.trials[record["trial"]].steps.append(record)
            case "trial_ended":
                trial = self.trials[record["trial"]]
                trial.state, trial.error = State(record["state"]), record["error"]
            case "tested":
                self.tests.append(record)

    def halt(self, state: str) -> None:
        """Take a new state, in which no earlier trial is running any more."""
        self.state = state
        for trial in self.trials:
            if trial.state is State.RUNNING:
                trial.state = State.INTERRUPTED

    @property
    def metric(self) -> str:
        return self.header["settings"]["metric"]

    @property
    def caveats(self) -> dict[str, Any]:
        """What must be said beside any of this study's scores."""
        data = self.header["data"]
        return {
            "leaks": data.get("leaks", False),
            "caveats": data.get("caveats", []),
            "notices": self.header.get("notices", []),
        }

    def audit(self) -> dict[str, Any]:
        """What `oncotune check` said of the data when the study began."""
        try:
            return json.loads((self.folder / AUDIT).read_bytes())
        except (OSError, ValueError):
            raise journal.damaged(self.folder / AUDIT) from None

    def ranking(self) -> list[Trial]:
        """The trials whose scores count, best first."""
        sound = (trial for trial in self.trials if trial.sound)
        return sorted(sound, key=lambda trial: merit(trial.best_step), reverse=True)

    def champions(self) -> list[Trial]:
        """The best trial of each system, best first."""
        return champions_of(self.ranking())

    def predictions(self, trial: Trial) -> Path:
        return self.folder / "tested" / f"{trial.id}-{trial.best_step['step']}.safetensors"

    def weights(self, trial: Trial) -> Path:
        return self.folder / "weights" / str(trial.id)

    def test_of(self, trial: Trial) -> Record | None:
        model = trial.id, trial.best_step["step"]
        return next((test for test in self.tests if (test["trial"], test["step"]) == model), None)

    def status(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "metric": self.metric,
            "seconds": self.seconds,
            "budget": self.budget,
            "best": next((trial.id for trial in self.ranking()), None),
            "trials": [trial.summary() for trial in self.trials],
            **self.caveats,
        }

    def _standing(self, champion: Trial) -> dict[str, Any]:
        own = [trial for trial in self.trials if trial.system == champion.system]
        return {
            "system": champion.system,
            "trial": champion.id,
            "score": champion.score,
            "trials": len(own),
            "seconds": sum(trial.seconds for trial in own),
        }

    def best(self) -> dict[str, Any]:
        """The winning configuration and its scores. `test` is empty until the search has ended."""
        if not (ranking := self.ranking()):
            raise UserError(
                f"No trial in {self.folder} has a score. `oncotune status` shows their states."
            )
        winner = ranking[0]
        step, test = winner.best_step, self.test_of(winner) or {}
        tested = Counter(self.trials[test["trial"]].system for test in self.tests)
        return {
            "system": winner.system,
            "config": winner.config,
            "validation": step["metrics"],
            "test": test.get("metrics", {}),
            "intervals": test.get("intervals", {}),
            "decision": step["decision"],
            **{name: test[name] for name in TEST_EXTRAS if name in test},
            "task": self.header["settings"]["task"],
            "metric": self.metric,
            "trial": winner.id,
            "step": step["step"],
            "weights": str(self.weights(winner) / str(step["step"])),
            "classes": self.header["data"]["classes"],
            "times_tested": max(tested.values(), default=0),
            "folds": self.header["settings"].get("folds"),
            "systems": [self._standing(trial) for trial in self.champions()],
            **self.caveats,
        }


def load_study(folder: Location) -> Study:
    """Open a study, whether its search is running, finished or dead."""
    path = Path(folder).expanduser().absolute()
    alive = journal.is_being_written(path) if path.is_dir() else False
    study = Study(path)
    if study.state == "running" and not alive:
        study.halt("stopped")
    return study


def status(folder: Location) -> dict[str, Any]:
    """A study's state and trials."""
    return load_study(folder).status()


def best(folder: Location) -> dict[str, Any]:
    """A study's winning configuration and its scores."""
    return load_study(folder).best()

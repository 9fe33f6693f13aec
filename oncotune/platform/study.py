"""A study as its journal tells it. Reading one needs only the standard library."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

from oncotune.bucket import Bucket, is_bucket
from oncotune.errors import UserError
from oncotune.platform import journal
from oncotune.platform.custody import is_being_written
from oncotune.platform.journal import AUDIT, Record
from oncotune.platform.members import member_of, step_folder, within_limits
from oncotune.platform.trial import State, Trial, champions_of, merit

Location = str | PathLike[str]
BASELINES = {"majority": "majority class", "empty_mask": "empty mask"}
TEST_EXTRAS = *BASELINES, "per_class", "confusion"
# How many of a classifier's worst cases a study keeps explained.
EXPLAINED = 8


def model_name(model: Record) -> str:
    """The same for the same members and decision rule."""
    content = json.dumps([model["members"], model["decision"]], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def alone(trial: Trial) -> Record:
    """A trial as a model by itself: with no reruns, and uncalibrated."""
    return {"members": [member_of(trial)], "decision": trial.best_step["decision"]}


class Study:
    def __init__(self, folder: Path, bucket: Bucket | None = None) -> None:
        self.folder, self.bucket = folder, bucket
        self.header = journal.read_header(folder, self.place)
        self._start_over()
        self._read_on()

    def _start_over(self) -> None:
        self._reader, self._presumed_dead = journal.JournalReader(self.folder), False
        self.records = 0
        self._ranked: tuple[int, list[Trial]] = 0, []
        self.trials: list[Trial] = []
        self.choices: list[Record] = []
        self.choice: Record | None = None
        """The final model, unless the search has gone on since it was chosen."""
        self.tests: list[Record] = []
        self.run: Record = {}
        self.budget: Record = {"trials": None, "seconds": None}
        self.seconds = 0.0
        self.state = "stopped"

    def _read_on(self) -> None:
        for record in self._reader:
            try:
                self.apply(record)
            except (KeyError, IndexError, TypeError, ValueError):
                raise journal.damaged(self.folder / journal.JOURNAL) from None

    def _is_alive(self) -> bool:
        return is_being_written(self.folder, self.bucket)

    def refresh(self) -> None:
        """Read the records that are new, and see whether the search still lives."""
        alive = self._is_alive()
        if alive and self._presumed_dead:
            self._start_over()
        self.fetch(self.folder / journal.JOURNAL)
        self._read_on()
        if self.state == "running" and not alive and not self._is_alive():
            self.halt("stopped")
            self._presumed_dead = True

    @property
    def place(self) -> str:
        """As a user names it."""
        return self.bucket.address if self.bucket else str(self.folder)

    def fetch(self, path: Path) -> Path:
        """One of the study's files or folders, brought from its bucket if it has one."""
        if self.bucket:
            self.bucket.pull(path)
        return path

    def saved_steps(self) -> dict[int, set[int]]:
        """For each trial that has weights."""
        top, saved = self.folder / "weights", dict[int, set[int]]()
        for path in self.bucket.files(top) if self.bucket else top.glob("*/*"):
            trial, step = [*path.relative_to(top).parts, ""][:2]
            if trial.isdecimal():
                saved.setdefault(int(trial), set()).update([int(step)] if step.isdecimal() else [])
        return saved

    def document(self, name: str) -> Record:
        try:
            return json.loads(self.fetch(self.folder / name).read_bytes())
        except (OSError, json.JSONDecodeError, UnicodeError):
            raise journal.damaged(self.folder / name) from None

    def apply(self, record: Record) -> None:
        self.seconds = record["at"]
        match record["event"]:
            case "run_started":
                self.halt("running")
                self.run, self.budget = record, record["budget"]
            case "run_ended":
                self.halt(record["state"])
            case "trial_started":
                about = record["trial"], record["system"], record["config"], record["default"]
                self.trials.append(Trial(*about, seed=record["seed"], started=record["at"]))
            case "trial_resumed":
                trial = self.trials[record["trial"]]
                trial.state, trial.error = State.RUNNING, None
                trial.steps = trial.steps[: record["step"]]
            case "step":
                self.trials[record["trial"]].steps.append(record)
                self.choice = None
            case "rerun":
                self.trials[record["trial"]].reruns[record["fold"]] = record
            case "chosen":
                self.choice = record
                self.choices.append(record)
            case "trial_ended":
                trial = self.trials[record["trial"]]
                trial.state, trial.error = State(record["state"]), record["error"]
                trial.ended = record["at"]
            case "tested":
                self.tests.append(record | {"run": self.run["at"]})
        self.records += 1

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
        return self.document(AUDIT)

    @property
    def times_tested(self) -> int:
        """How many runs have looked at the test split."""
        return len({test["run"] for test in self.tests})

    @property
    def limits(self) -> Record:
        return self.header["settings"]["model"]

    def fits(self, trial: Trial) -> bool:
        return within_limits([(trial.best_step, 0)], self.limits)

    def ranking(self) -> list[Trial]:
        """The trials whose scores count: best first, but those past a limit last."""
        records, ranking = self._ranked
        if records != (now := self.records):
            sound = (trial for trial in self.trials if trial.sound)
            ranking = sorted(sound, key=lambda t: (self.fits(t), merit(t.best_step)), reverse=True)
            self._ranked = now, ranking
        return ranking

    def model(self) -> Record:
        """The final model, or the leading trial until there is one."""
        if not (ranking := self.ranking()):
            raise UserError(
                f"No trial in {self.place} has a score. `oncotune status` shows their states."
            )
        return self.choice or alone(ranking[0])

    def champions(self) -> list[Trial]:
        """The best trial of each system, best first."""
        return champions_of(self.ranking())

    def predictions(self, model: Record) -> Path:
        return self.fetch(self.folder / "tested" / f"{model_name(model)}.safetensors")

    def explained(self, model: Record, split: str) -> Path:
        return self.fetch(self.folder / "explained" / f"{model_name(model)}-{split}.safetensors")

    def weights(self, trial: Trial) -> Path:
        return self.folder / "weights" / str(trial.id)

    def test_of(self, model: Record) -> Record | None:
        return next((test for test in self.tests if test["model"] == model_name(model)), None)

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

    def best(self, top: int = 0) -> dict[str, Any]:
        """The final model and its scores. `config` and `validation` are its best member's.

        `test` is empty until the search has ended. `top` adds that many of the leading trials.
        """
        model = self.model()
        lead, test = model["members"][0], self.test_of(model) or {}
        return {
            "system": lead["system"],
            "config": lead["config"],
            "validation": self.trials[lead["trial"]].best_step["metrics"],
            "test": test.get("metrics", {}),
            "intervals": test.get("intervals", {}),
            **{name: test[name] for name in TEST_EXTRAS if name in test},
            **{name: value for name, value in model.items() if name not in journal.ENVELOPE},
            "task": self.header["settings"]["task"],
            "metric": self.metric,
            "trial": lead["trial"],
            "step": lead["step"],
            "weights": str(step_folder(self.folder, lead)).replace(str(self.folder), self.place, 1),
            "classes": self.header["data"]["classes"],
            "positive": self.limits["positive"],
            "folds": self.header["settings"]["folds"],
            "all_data": self.header.get("all_data", False),
            "times_tested": self.times_tested,
            "systems": [self._standing(trial) for trial in self.champions()],
            "top": [trial.summary() for trial in self.ranking()[:top]],
            **self.caveats,
        }


def load_study(folder: Location) -> Study:
    """Open a study, whether its search is running, finished or dead."""
    if is_bucket(folder):
        bucket = Bucket(str(folder))
        bucket.pull(bucket.folder / journal.HEADER)
        study = Study(bucket.folder, bucket)
    else:
        study = Study(Path(folder).expanduser().absolute())
    study.refresh()
    return study


def status(folder: Location) -> dict[str, Any]:
    """A study's state and trials."""
    return load_study(folder).status()


def best(folder: Location, *, top: int = 0, out: Location | None = None) -> dict[str, Any]:
    """A study's final model and its scores, and its `top` trials.

    `out` names a YAML or JSON file for `train`. With `top`, each trial gets a numbered one too.
    """
    study = load_study(folder)
    result = study.best(top)
    if out:
        from oncotune.platform.recipe import write_recipes

        result["files"] = write_recipes(study, top, Path(out).expanduser())
    return result

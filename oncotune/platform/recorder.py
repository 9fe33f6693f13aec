"""The writing side of a study: its folder, its records and the weights that it keeps."""

import json
import math
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oncotune.bucket import Bucket
from oncotune.errors import StorageError, UserError, some
from oncotune.files import UNFINISHED, write_durably
from oncotune.platform import journal
from oncotune.platform.custody import Lease, sole_writer
from oncotune.platform.journal import Record
from oncotune.platform.study import Study
from oncotune.platform.trial import Trial, kinds_of
from oncotune.trainables.hardware import Hardware

LEADERS = 3
# A bucket cannot append, so it is sent a whole segment each time. Losing these costs only seconds.
RECORDS_PER_UPLOAD, SENT_LATER = 100, ("step", "trial_started", "trial_resumed")


def stored_header(folder: Path, bucket: Bucket | None = None) -> Record | None:
    """The header of the study in `folder`, or None if a new study may go there."""
    if bucket:
        for name in journal.HEADER, journal.AUDIT, journal.SPLIT:
            bucket.pull(folder / name)
    if (folder / journal.HEADER).exists():
        return journal.read_header(folder)
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give --out a new or empty folder.")
    harmless = (journal.LOCK, journal.HEADER + UNFINISHED, ".DS_Store")
    paths = bucket.files(folder) if bucket else folder.glob("*")
    if others := sorted(path.name for path in paths if path.name not in harmless):
        raise UserError(
            f"{bucket.address if bucket else folder} holds other files ({some(others)}) and is not "
            "a study. Give --out a new or empty folder."
        )
    return None


def differences(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        for key in before | now:  # type: ignore[operator]
            yield from differences(before.get(key), now.get(key), f"{name}.{key}".lstrip("."))
    elif before != now:
        yield f"{name} was {json.dumps(before)} and is now {json.dumps(now)}"


def refuse_changes(folder: object, before: Record, now: Record) -> None:
    if changes := list(differences(before, json.loads(json.dumps(now)))):
        raise UserError(
            f"The study in {folder} was started differently: {some(changes, separator='; ')}. "
            "Only its budget can change. Undo that, or give --out a new folder."
        )


class Recorder:
    """Each record reaches the disk first, and then `study`."""

    def __init__(self, folder: Path, began: float, token: str, lease: Lease | None) -> None:
        self.study = Study(folder, lease.bucket if lease else None)
        self.token, self._lease = token, lease
        segment = RECORDS_PER_UPLOAD if lease else journal.RECORDS_PER_SEGMENT
        self._writer = journal.JournalWriter(folder, segment)
        self.finalists: set[int] = set()
        self._origin = began - self.study.seconds

    @property
    def seconds(self) -> float:
        """The time that this and earlier runs have spent on the study."""
        return time.monotonic() - self._origin

    def record(self, event: str, **fields: Any) -> None:
        record = {"event": event, "at": round(self.seconds, 3), **fields}
        self._writer.append(record)
        self.study.apply(record)
        if self._lease and event not in SENT_LATER:
            self._lease.send()

    @contextmanager
    def run(self, budget: Record, hardware: Hardware, data: Record) -> Iterator[None]:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self.record(
            "run_started", date=started, budget=budget, hardware=asdict(hardware), data=data
        )
        try:
            yield
        except StorageError:
            raise  # The lock's release says that it stopped.
        except BaseException:
            if self._lease:
                self._lease.stop_waiting()
            with suppress(StorageError, UserError):
                self.record("run_ended", state="stopped")
            raise
        self.record("run_ended", state="finished")
        self.drop_spare_weights()

    def leaders(self) -> list[Trial]:
        """The finished trials that could be finalists. An unfinished one may yet diverge."""
        finished = [trial for trial in self.study.ranking() if trial.finished]
        return finished[:LEADERS] + kinds_of(finished) + [t for t in finished if t.is_default]

    def bar(self, trial: Trial) -> float:
        """The score that would make a trial one of the leaders."""
        rivals = [t for t in self.study.ranking() if t.finished and self.study.fits(t)]
        own = [t for t in rivals if (t.system, t.regime) == (trial.system, trial.regime)]
        if trial.is_default or not own or len(rivals) < LEADERS:
            return -math.inf
        return min(rivals[LEADERS - 1].best_step["score"], own[0].best_step["score"])

    def drop_spare_weights(self) -> None:
        """Keep the leaders' best steps, and an unfinished trial's best and latest."""
        chosen = {own["trial"] for model in self.study.choices[-1:] for own in model["members"]}
        leaders = {trial.id for trial in self.leaders()} | chosen | self.finalists
        spare = []
        for number, steps in self.study.saved_steps().items():
            if number >= len(self.study.trials):  # Its records were lost with a driver.
                continue
            trial = self.study.trials[number]
            needed = {trial.best_step["step"]} if trial.steps else set()
            if not trial.finished:
                needed |= {trial.last_saved, len(trial.steps) + 1}  # The next may be on its way.
            if trial.finished and trial.id not in leaders:
                spare.append(self.study.weights(trial))
            else:
                spare += [self.study.weights(trial) / str(step) for step in steps - needed]
        if spare and self._lease:
            self._lease.send()  # The bucket's records must no longer need them.
        for folder in spare:
            if self._lease:
                self._lease.bucket.remove(folder)
            else:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def recording(
    folder: Path, header: Record, began: float, bucket: Bucket | None = None
) -> Iterator[Recorder]:
    """Start the study that `header` describes, or go on with it."""
    lease = Lease(bucket) if bucket else None
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            token = stack.enter_context(lease.held() if lease else sole_writer(folder))
        except OSError as error:
            raise UserError(
                f"Cannot write to {folder}: {error.strerror}. Choose another --out."
            ) from None
        if stored := stored_header(folder, bucket):
            refuse_changes(bucket.address if bucket else folder, stored, header)
        else:
            with suppress(OSError):  # Some shared file systems have no modes.
                folder.chmod(folder.stat().st_mode & ~stat.S_IRWXO)  # It holds patients' data.
            write_durably(folder / journal.HEADER, json.dumps(header, indent=1))
            if bucket:  # Without it, the study's other files would look like a stranger's.
                bucket.push(folder / journal.HEADER)
        yield Recorder(folder, began, token, lease)

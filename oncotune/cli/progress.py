"""Work in progress: live in a terminal, and plain lines in a pipe."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar

from oncotune.cli import views
from oncotune.platform.study import Study
from oncotune.platform.trial import State

LEADERS_SHOWN = 5
RUNNING_SHOWN = 8
SECONDS_BETWEEN_FRAMES = 0.5
SECONDS_BETWEEN_LINES = 5


def announce_findings(console: Console, study: Study) -> None:
    """Each without its list of files, so that nothing about the data passes in silence."""
    audit = study.audit()
    for finding in audit["findings"]:
        headline = re.sub(r":\n(  .*\n)+", ". ", finding["message"])
        console.print(views.finding(finding["level"], headline), crop=False)
    for notice in study.caveats["notices"]:
        console.print(views.finding("info", notice), crop=False)
    console.out(
        f"Audited {audit['images']:,} images in {audit['groups']:,} groups. "
        "`oncotune check` gives the details."
    )


class Progress:
    """Where a search stands. The journal's clock stops between records, so this one runs on."""

    def __init__(self) -> None:
        self.origin: float | None = None

    def elapsed(self, study: Study) -> float:
        self.origin = self.origin or time.monotonic() - study.seconds
        return time.monotonic() - self.origin

    def share_done(self, study: Study) -> float:
        finished = sum(trial.finished for trial in study.trials)
        spent = {"trials": finished, "seconds": self.elapsed(study)}
        return min(1, max(spent[kind] / limit for kind, limit in study.budget.items() if limit))

    def headline(self, study: Study) -> str:
        elapsed, done, budget = self.elapsed(study), self.share_done(study), study.budget
        finished = sum(trial.finished for trial in study.trials)
        parts = [
            f"{finished} of {budget['trials']} done" if budget["trials"] else f"{finished} done"
        ]
        if done:
            left = views.clock(elapsed / done - elapsed)
            parts.append(f"about {left} left" if budget["trials"] else f"{left} left")
        if ranking := study.ranking():
            parts.append(f"best {study.metric} {ranking[0].score:.4f} (trial {ranking[0].id})")
            parts += ["the split leaks"] * study.caveats["leaks"]
        return f"[{views.clock(elapsed)}] " + ", ".join(parts)


class Lines(Progress):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console
        self.reported: set[int] | None = None

    def __call__(self, study: Study) -> None:
        finished = {trial.id for trial in study.trials if trial.finished}
        if self.reported is None:
            announce_findings(self.console, study)
            self.console.out(f"{self.headline(study)}: searching into {study.place}")
            self.reported = finished
        for number in sorted(finished - self.reported):
            trial = study.trials[number]
            score = "" if trial.score is None else f" at {trial.score:.4f}"
            self.console.out(f"{self.headline(study)}: trial {number} {trial.state}{score}")
        self.reported = finished


class LiveTable(Progress):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self.live, self.drawn_at = live, 0.0

    def __call__(self, study: Study) -> None:
        if not self.drawn_at:
            announce_findings(self.live.console, study)
        if time.monotonic() - self.drawn_at < SECONDS_BETWEEN_FRAMES:
            return
        running = [trial for trial in study.trials if trial.state is State.RUNNING]
        leaders = [trial for trial in study.ranking()[:LEADERS_SHOWN] if trial not in running]
        rows = [trial.summary() for trial in leaders + running[:RUNNING_SHOWN]]
        table = views.trial_table(rows, study.metric, one_line_each=True)
        bar = ProgressBar(total=1, completed=self.share_done(study))
        self.live.update(Group(self.headline(study), bar, "", table), refresh=True)
        self.drawn_at = time.monotonic()


@contextmanager
def watching(to_stderr: bool = False) -> Iterator[Callable[[Study], None]]:
    """Yields a function for the `watch` argument of `oncotune.search`."""
    console = views.console(to_stderr)
    if not console.is_terminal:
        yield Lines(console)
        return
    with Live("Reading the images...", console=console, auto_refresh=False, transient=True) as live:
        yield LiveTable(live)


@contextmanager
def measuring(verb: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function for the `progress` argument of `oncotune.check` and `oncotune.fetch`."""
    console, shown_at = views.console(stderr=True), time.monotonic()
    pause = SECONDS_BETWEEN_FRAMES if console.is_terminal else SECONDS_BETWEEN_LINES

    def update(done: int, total: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at < pause:
            return
        shown_at = time.monotonic()
        headline = f"{verb}: {done / total:.0%}" if total else f"{verb}: {done:,}"
        if console.is_terminal:
            live.start()
            live.update(Group(headline, ProgressBar(total or None, done)), refresh=True)
        else:
            console.out(headline)

    live = Live(console=console, auto_refresh=False, transient=True)
    try:
        yield update
    finally:
        live.stop()

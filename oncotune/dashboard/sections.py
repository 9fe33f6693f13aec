"""The parts that a page and the report both have, as HTML and figures."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from oncotune.dashboard import markup
from oncotune.dashboard.figures import parameters, progress, scores
from oncotune.dashboard.markup import heading
from oncotune.dashboard.outcomes import Outcomes, is_tested, segments
from oncotune.dashboard.wording import SAMPLED, figure, named, searcher_of, why_untested
from oncotune.errors import clock, short
from oncotune.platform.comparison import comparison_of
from oncotune.platform.result_tables import tables
from oncotune.platform.study import Study
from oncotune.trainables.scoring.classes import confusion

type Block = str | Figure | list[list[Block]]
"""HTML, a figure, or columns."""

FLATTERED = "These images chose the model, so they flatter it."


def seconds_spent(study: Study) -> float:
    if study.state != "running":
        return study.seconds
    running = datetime.now(UTC) - datetime.fromisoformat(study.run["date"])
    return max(study.seconds, study.run["at"] + running.total_seconds())


def seconds_left(study: Study) -> float | None:
    """By whichever budget ends first. A number of trials is reckoned at the pace so far."""
    spent, finished = seconds_spent(study), sum(trial.finished for trial in study.trials)
    ends = [study.budget["seconds"]] if study.budget["seconds"] else []
    ends += (
        [study.seconds * study.budget["trials"] / finished]
        if study.budget["trials"] and finished
        else []
    )
    return max(min(ends) - spent, 0) if ends else None


def score_on_test(study: Study) -> tuple[str, str, str]:
    metric = "dice" if segments(study) else study.metric
    if not is_tested(study):
        return (
            f"Test {named(metric)}",
            "none" if study.state == "finished" else "not yet",
            why_untested(study),
        )
    test = study.test_of(study.model()) or {}
    ends = " to ".join(map(figure, test["intervals"].get(metric, ())))
    return f"Test {named(metric)}", figure(test["metrics"][metric]), ends and f"95% interval {ends}"


def headline(study: Study) -> str:
    leader, finished = next(iter(study.ranking()), None), sum(t.finished for t in study.trials)
    time = "Time spent", clock(study.seconds), ""
    if study.state == "running":
        left = seconds_left(study)
        time = (
            "Time left",
            "unknown" if left is None else clock(left),
            f"{clock(seconds_spent(study))} spent",
        )
    planned = f"of {study.budget['trials']:,}" if study.budget["trials"] else ""
    return markup.tiles(
        (
            f"Best validation {named(study.metric)}",
            figure(leader.score if leader else None),
            f"trial {leader.id}, {leader.system}" if leader else "",
        ),
        score_on_test(study),
        ("Trials finished", f"{finished:,}", planned or f"{len(study.trials):,} started"),
        time,
    )


def caveats(study: Study) -> Iterator[str]:
    yield from (markup.note(text, "warning") for text in study.caveats["caveats"])
    yield from (markup.note(text) for text in study.caveats["notices"])
    if study.times_tested > 1:
        yield markup.note(
            f"This study was extended, and tested {study.times_tested} times.", "warning"
        )


def score_against_time(study: Study) -> list[Block]:
    detail = f"Each point is a trial at its best step. {SAMPLED}"
    return [
        heading("Best score against time", detail, "validation"),
        progress.score_against_time(study),
    ]


def what_matters(shares: pd.Series) -> list[Block]:
    top = heading(
        "Which parameters matter", "How much of the trials' order each one explains alone."
    )
    if not shares.any():
        return [top, markup.note("No parameter stands out from chance yet. More trials will tell.")]
    return [top, parameters.importance(shares[shares > 0].head(8))]


def score_tables(studies: Sequence[Study], paired: bool) -> Iterator[Block]:
    comparison = comparison_of(studies, paired)
    by_place = {study.place: searcher_of(study) for study in studies}
    searchers = {row["name"]: by_place[row["study"]] for row in comparison["rows"]}
    for title, ((first, *metrics), *rows) in tables(comparison):
        yield heading(title, split="test")
        body = ([name, searchers.get(name, ""), *cells] for name, *cells in rows)
        yield markup.table([first, "searcher", *map(named, metrics)], body)
    yield from (markup.note(text, "warning") for text in comparison["caveats"])


def diagnostics(outcomes: Outcomes) -> Iterator[Block]:
    """For masks, the test split's are over pixels, and validation keeps only each image's Dice."""
    split, arrays, study = outcomes.split, outcomes.arrays, outcomes.study
    names, panels = study.header["data"]["classes"], {}
    if segments(study):
        panels["Dice of each image"], tallies = scores.dice_spread(arrays["dice"], split), {}
        if "histogram" in arrays:
            others, members = arrays["histogram"].sum(0)
            tallies["lesion pixels"] = scores.Tally(np.linspace(0, 1, len(others)), members, others)
            counts = (study.test_of(outcomes.model) or {})["confusion"]
            panels["Confusion of pixels"] = scores.confusion(
                counts, ["background", "lesion"], split
            )
    else:
        counts = confusion(outcomes.labels, outcomes.answers, len(names)).tolist()
        panels["Confusion"] = scores.confusion(counts, names, split)
        chances = enumerate(arrays["probabilities"].T)
        tallies = {names[n]: scores.tally(own, outcomes.labels == n) for n, own in chances}
    panels |= {kind: scores.curve(kind, tallies) for kind in scores.CURVES if tallies}
    columns: list[list[Block]] = [
        [heading(title, split=split), own] for title, own in panels.items()
    ]
    yield from (own for own in (columns[:2], columns[2:]) if own)


def final_model(study: Study) -> Iterator[Block]:
    members = study.model()["members"]
    names = dict.fromkeys(name for member in members for name in member["config"])
    rows = [["system", *(own["system"] for own in members)]]
    rows += [[name, *(short(own["config"].get(name, "")) for own in members)] for name in names]
    if study.choice:
        models = sum(1 + len(own["reruns"]) for own in members) * (
            study.header["settings"]["folds"] or 1
        )
        costs = (
            f"{study.choice['latency_ms']:.0f} ms an image, and {study.choice['megabytes']:.0f} MB"
        )
        yield heading(
            "The final model",
            f"{f'The mean of {models} models' if models > 1 else 'One model'}: about {costs}.",
        )
    else:
        yield heading(
            "The leading trial",
            "There is no final model."
            if study.state == "finished"
            else "The final model is chosen when the search ends.",
        )
    yield markup.table(["parameter", *(f"trial {own['trial']}" for own in members)], rows)


def dataset(study: Study) -> Iterator[Block]:
    audit = study.audit()
    width, height = audit["sizes"]["median"]
    yield markup.tiles(
        ("Images", f"{audit['images']:,}", f"{audit['masks']:,} masks" if audit["masks"] else ""),
        (
            "Groups",
            f"{audit['groups']:,}",
            "patients" if audit["patient_ids"] else "copies of one scan, or patients",
        ),
        ("Classes", len(audit["classes"]), ""),
        ("Median size", f"{width} x {height}", "pixels"),
    )
    yield heading(
        "Classes and splits",
        "The given split leaks." if audit["leaks"] else "No group is in two splits.",
    )
    yield scores.class_counts(audit["splits"])

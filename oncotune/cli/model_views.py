"""A final model, and what it does once exported, as people read them in a terminal."""

import shlex
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from oncotune.cli.views import (
    Result,
    Unwrapped,
    caveats,
    finding,
    plain_table,
    trial_table,
)
from oncotune.errors import clock, short
from oncotune.platform.study import BASELINES

MOST_NAMED = 10


def spaced(*parts: RenderableType | None) -> list[RenderableType]:
    return [line for part in parts if part is not None for line in (part, "")]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def score_table(columns: dict[str, Result], intervals: Result) -> Table:
    """The intervals belong to the last of the columns."""
    table = plain_table("metric", *columns, *["95% interval"] * bool(intervals))
    for name in dict.fromkeys(name for scores in reversed(columns.values()) for name in scores):
        ends = [" to ".join(f"{end:.3f}" for end in intervals.get(name, ()))] * bool(intervals)
        table.add_row(name, *(figure(scores.get(name)) for scores in columns.values()), *ends)
    return table


def baseline(result: Result) -> dict[str, Result]:
    return {heading: result[key] for key, heading in BASELINES.items() if key in result}


def class_tables(result: Result) -> list[Table]:
    if not (per_class := result.get("per_class")):
        return []
    scores = plain_table("class", *next(iter(per_class.values())))
    counts = plain_table("truth (rows), answer (columns)", *per_class)
    for (label, own), row in zip(per_class.items(), result["confusion"], strict=True):
        scores.add_row(label, *map(figure, own.values()))
        counts.add_row(label, *map(str, row))
    return [scores, counts]


def setting(value: Any) -> str:
    return ", ".join(map(short, value)) if isinstance(value, list) else short(value)


def config_table(winner: Result) -> Table:
    table = plain_table("parameter", "value")
    for name, value in winner["config"].items():
        table.add_row(name, short(value))
    for name, value in (winner["decision"] | {"positive": winner["positive"]}).items():
        if value is not None:
            table.add_row(f"decision.{name}", setting(value))
    table.add_row(
        "mask classes" if winner["task"] == "segment" else "classes", setting(winner["classes"])
    )
    return table


def finalist_table(winner: Result, held_out: str) -> Table | None:
    if not winner.get("finalists", [])[1:]:
        return None
    members = {own["trial"]: 1 + len(own["reruns"]) for own in winner["members"]}
    table = plain_table("finalist", f"{held_out} {winner['metric']}", "in the final model")
    for own in winner["finalists"]:
        models = members.get(own["trial"], 0) * (winner["folds"] or 1)
        table.add_row(
            f"trial {own['trial']}", figure(own["score"]), f"{models} of its models" * bool(models)
        )
    return table


def system_table(winner: Result) -> Table | None:
    table = plain_table("system", "trials", "time", "best trial", f"validation {winner['metric']}")
    for own in winner["systems"]:
        spent = str(own["trials"]), clock(own["seconds"])
        table.add_row(own["system"], *spent, str(own["trial"]), figure(own["score"]))
    return table if winner["systems"][1:] else None


def best(winner: Result) -> Group:
    out_of_fold = winner.get("out_of_fold") or winner["folds"]
    held_out = "out of fold" if out_of_fold else "validation"
    columns = baseline(winner) | {held_out: winner.get("held_out") or winner["validation"]}
    columns |= {"test": winner["test"]} if winner["test"] else {}
    title = (
        f"Best of the study: trial {winner['trial']} ({winner['system']}), step {winner['step']}"
    )
    if "megabytes" in winner:
        models = sum(1 + len(own["reruns"]) for own in winner["members"]) * (winner["folds"] or 1)
        title += (
            f"\nThe final model averages {models} models." if models > 1 else "\nIt stands alone."
        )
        title += f" About {winner['latency_ms']:.0f} ms an image, and {winner['megabytes']:.0f} MB."
    note = f"The {held_out} scores chose the model, so they flatter it. Quote the test scores."
    if winner["all_data"]:
        note = "This model was trained on all the data, so it has no test score."
    elif not winner["test"]:
        note = "The final model is chosen, and the test split scored, when the search ends."
    elif winner["times_tested"] > 1:
        note += f"\nThis study was extended, and tested {winner['times_tested']} times."
    if "held_out_images" in winner and not out_of_fold:
        note += (
            f"\nWith no reruns, the choice and the threshold rest on {winner['held_out_images']:,} "
            "validation images. A larger budget allows reruns."
        )
    if winner["test"].get(winner["metric"]) == 1:
        note += "\nA perfect score's interval is the binomial one for the rarest class's groups."
    parts = spaced(
        title,
        config_table(winner),
        finalist_table(winner, held_out),
        score_table(columns, winner["intervals"]),
        *class_tables(winner),
        system_table(winner),
        trial_table(winner["top"], winner["metric"]) if winner["top"] else None,
    )
    written = (Unwrapped(Text(f"Wrote {file}")) for file in winner.get("files", []))
    return Group(*parts, note, *caveats(winner), *written)


def exported(result: Result) -> Group:
    graph = result["graph"]
    lines = [
        f"Wrote {result['bundle']}: {result['megabytes']:.0f} MB. Its README.md is the model card.",
        f"model.onnx is within {graph['gap']:.1e} of torch."
        if graph
        else "It is not neural, so there is no ONNX file.",
        *["This model has no test score."] * (not result["tested"]),
        f"Next: oncotune predict {shlex.quote(result['bundle'])} IMAGES --out RESULT",
    ]
    return Group(*(Unwrapped(Text(line)) for line in lines))


def predicted(result: Result) -> Group:
    faults = [f"Cannot read {name}: {reason}." for name, reason in result["unreadable"].items()]
    if faults[MOST_NAMED:]:
        faults[MOST_NAMED:] = [f"The table names {len(faults) - MOST_NAMED} more unreadable files."]
    counts = ", ".join(f"{images:,} {name}" for name, images in sorted(result["classes"].items()))
    lines = [f"Images predicted: {result['images']:,}" + f" ({counts})" * bool(counts)]
    lines.append(f"Wrote {result['table']}" + ", and the masks beside it" * bool(result["masks"]))
    return Group(*(finding("warning", f) for f in faults), *(Unwrapped(Text(own)) for own in lines))


def evaluated(result: Result) -> Group:
    parts = spaced(
        score_table(
            baseline(result) | {f"{result['images']:,} images": result["metrics"]},
            result["intervals"],
        ),
        *class_tables(result),
    )
    if new := result["unseen"]:
        parts += spaced(
            score_table({f"{new['images']:,} unseen": new["metrics"]}, new["intervals"])
        )
    return Group(*parts, *caveats(result))

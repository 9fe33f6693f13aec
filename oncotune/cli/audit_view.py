"""An audit as people read it in a terminal."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from oncotune.cli.views import Result, plain_table

STYLES = {"error": "bold red", "warning": "yellow", "info": "dim"}


def describe_finding(finding: Result) -> Text:
    level = finding["level"]
    return Text.assemble((f"{level.capitalize()}: ", STYLES[level]), finding["message"])


def describe_audit(audit: Result) -> Group:
    counts = plain_table("class", "images", *audit["splits"])
    for column in counts.columns[1:]:
        column.justify = "right"
    for label, images in audit["classes"].items():
        parts = (part.get(label, 0) for part in audit["splits"].values())
        counts.add_row(label, *(f"{number:,}" for number in (images, *parts)))
    sizes = {name: f"{width} x {height}" for name, (width, height) in audit["sizes"].items()}
    spread = (
        "{smallest} to {largest} (median {median})" if len(set(sizes.values())) > 1 else "{median}"
    )
    formats = ", ".join(f"{images:,} {name}" for name, images in audit["formats"].items())
    lines: list[RenderableType] = [
        f"Layout:  {audit['layout']}",
        f"Images:  {audit['images']:,} ({formats}), with {audit['masks'] or 'no'} masks",
        f"Sizes:   {spread.format(**sizes)}",
        f"Groups:  {audit['groups']:,} (the largest holds {audit['largest_group']:,})",
        "",
        counts,
        "",
    ]
    for finding in audit["findings"]:
        lines += [describe_finding(finding), ""]
    levels = Counter(finding["level"] for finding in audit["findings"])
    verdict = "Not ready to search." if levels["error"] else "Ready to search."
    lines.append(f"{verdict} {'--json lists every file.' * bool(levels)}".strip())
    if audit["manifest"]:
        lines.append(f"The manifest is in {audit['manifest']}.")
    return Group(*lines)

"""From a layout's rows to one sample for each image, in the classes that the study wants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oncotune.data.findings import Finding, Level, count, option
from oncotune.data.labels import BLANK, choose_classes, usual_spellings
from oncotune.data.layouts.listing import Listing
from oncotune.data.sample import Sample, gather
from oncotune.data.settings import DROP, Data
from oncotune.errors import UserError, some


def merge(rows: Sequence[Sample]) -> Sample:
    if len(rows) == 1:
        return rows[0]
    for field in ("label", "group", "split"):
        if len(values := {str(getattr(row, field)) for row in rows}) > 1:
            raise UserError(
                f"{rows[0].name} is listed {len(rows)} times, with the {field}s "
                f"{' and '.join(map(repr, sorted(values)))}. Make its rows agree, or keep one."
            )
    return replace(rows[0], masks=tuple(sorted({mask for row in rows for mask in row.masks})))


def to_samples(listing: Listing, data: Data) -> tuple[list[Sample], list[Finding]]:
    """In order of name, whatever the order of the rows."""
    classes = choose_classes((row.label for row in listing.samples), listing.classes, data.labels)
    groups = usual_spellings(row.group for row in listing.samples if row.group)
    rows = [
        replace(row, label=classes[row.label] or DROP, group=row.group and groups[row.group])
        for row in listing.samples
    ]
    by_image = dict(sorted(gather(rows, lambda row: row.name).items()))
    by_label = gather(map(merge, by_image.values()), lambda sample: sample.label)
    if blank := by_label.get(BLANK):
        raise UserError(
            f"There is no label for {some(sample.name for sample in blank)}. Fill each in, or "
            f"leave them out with {option(f'labels.{BLANK}', DROP)}."
        )
    findings = []
    if repeated := [name for name, own in by_image.items() if len(own) > 1]:
        message = (
            f"Counted once, with all their masks: {count(len(repeated), 'image')} with several "
            f"rows ({some(repeated, 3)})."
        )
        findings.append(Finding(Level.INFO, "rows", message, repeated))
    if dropped := [sample.name for sample in by_label.pop(DROP, ())]:
        labels = Counter(row.label for row in listing.samples if not classes[row.label])
        message = f"Left out {count(len(dropped), 'image')}, as data.labels asks: {some(labels)}."
        findings.append(Finding(Level.INFO, "dropped", message, dropped))
    if not by_label:
        raise UserError("data.labels leaves no images. Keep at least two classes.")
    samples = [sample for own in by_label.values() for sample in own]
    return sorted(samples, key=lambda sample: sample.name), findings

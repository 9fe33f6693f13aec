"""What a study keeps about its data: a description, the split, the audit and previews."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from oncotune.data.audit import FORMAT, Audit
from oncotune.data.dataset import Dataset
from oncotune.data.findings import COPY_KINDS, Finding
from oncotune.data.sample import NO_PATIENT, Sample, Split, by_group
from oncotune.files import write_durably
from oncotune.platform import journal
from oncotune.platform.journal import AUDIT, SPLIT, Record
from oncotune.platform.previews import PREVIEWS, store_previews


def anonymous(audit: Audit) -> Audit:
    """With numbers for group ids, and without the findings' words and files, which name images."""
    numbers = {group: number for number, group in enumerate(by_group(audit.samples))}
    samples = [
        replace(own, group=f"{'' if own.has_patient else NO_PATIENT}{numbers[own.group]}")
        for own in audit.samples
    ]
    advice = "There is a finding of the kind {!r}. `oncotune check` gives it in full."
    findings = [Finding(own.level, own.kind, advice.format(own.kind)) for own in audit.findings]
    return replace(audit, samples=samples, findings=findings)


def with_stored_split(audit: Audit, folder: Path, stored: Record | None) -> Audit:
    """A study goes on with its first split, even where copies would now be found differently."""
    file = folder / SPLIT
    if not stored or stored["data"]["fingerprint"] != audit.fingerprint or not file.exists():
        return audit
    try:
        rows = zip(audit.samples, json.loads(file.read_bytes())["samples"], strict=True)
        samples = [replace(s, group=row["group"], split=Split(row["split"])) for s, row in rows]
    except (ValueError, KeyError, TypeError):
        raise journal.damaged(file) from None
    return replace(audit, samples=samples)


def describe_data(audit: Audit, dataset: Dataset, side: int) -> Record:
    """For the study's header. It holds no file names or ids."""
    images = Counter(sample.split for sample in audit.samples)
    return {
        "classes": dataset.classes,
        "images": {split: images[split] for split in Split},
        "side": side,
        "channels": dataset.pixels[Split.TRAIN].shape[3],
        "groups": len(by_group(audit.samples)),
        "fingerprint": audit.fingerprint,
        "labels": dataset.label_digest,
        "leaks": audit.leaks,
        "caveats": audit.caveats,
    }


def store_data(
    audit: Audit, dataset: Dataset, held_out: Sequence[Sample], folder: Path, keep_cases: bool
) -> None:
    """The split goes last, so that a study which has it has the rest."""
    if (folder / SPLIT).exists():
        return
    write_durably(folder / AUDIT, json.dumps(audit.summary(), indent=1))
    rows = {sample: row for row, sample in enumerate(audit.samples)}
    if keep_cases:
        copies = {name for own in audit.findings if own.kind in COPY_KINDS for name in own.files}
        shown = *held_out, *dataset.part(Split.TEST), *(own for own in rows if own.name in copies)
        store_previews(dataset, {rows[sample] for sample in shown}, folder / PREVIEWS)
    samples = [
        {"image": own.name if keep_cases else f"image {row + 1}", "label": own.label}
        | {"group": own.group, "split": own.split, "digest": scan.digest}
        | {"width": scan.width, "height": scan.height}
        for row, own in enumerate(audit.samples)
        for scan in [audit.survey.scans[own.image]]
    ]
    split = {"format": FORMAT, "samples": samples, "held_out": [rows[own] for own in held_out]}
    write_durably(folder / SPLIT, json.dumps(split, indent=0))

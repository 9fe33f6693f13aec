"""What a study keeps about its data: a description, the split and the audit."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from oncotune.data.audit import FORMAT, Audit
from oncotune.data.dataset import Dataset
from oncotune.data.sample import Split, by_group
from oncotune.files import write_durably
from oncotune.platform import journal
from oncotune.platform.journal import Record
from oncotune.platform.study import AUDIT, SPLIT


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


def store_data(audit: Audit, folder: Path) -> None:
    if not (folder / AUDIT).exists():
        write_durably(folder / AUDIT, json.dumps(audit.summary(), indent=1))
    if not (folder / SPLIT).exists():
        rows = [
            {"image": s.name, "label": s.label, "group": s.group, "split": s.split}
            | {"digest": audit.survey.scans[s.image].digest}
            for s in audit.samples
        ]
        write_durably(folder / SPLIT, json.dumps({"format": FORMAT, "samples": rows}, indent=0))

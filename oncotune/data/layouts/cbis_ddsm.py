"""CBIS-DDSM: up to four tables with a row for each abnormality, and a folder for each case."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from oncotune.data.findings import Finding, Level, count
from oncotune.data.images import UnreadableError, decode
from oncotune.data.layouts.listing import Listing, Source, with_worst_label
from oncotune.data.masks import measure_mask
from oncotune.data.sample import Split
from oncotune.data.table import read_table

TABLES = r"(mass|calc)_case_description_(train|test)_set\.csv"
IMAGE, MASK, CROP = "image file path", "ROI mask file path", "cropped image file path"
CLASSES = {"BENIGN": "benign", "BENIGN_WITHOUT_CALLBACK": "benign", "MALIGNANT": "malignant"}


def patient(stem: str) -> str | None:
    name = re.search(r"(P_\d{5})_(LEFT|RIGHT)_(CC|MLO)", stem)
    return name[1] if name else None


def is_mask(file: Path) -> bool:
    try:
        lesion, two_toned = measure_mask(decode(file).image)
    except UnreadableError:
        return False
    return two_toned and lesion < 1


def mask_among(files: Sequence[Path]) -> Path:
    """A crop and its mask share a folder, in either order. The smaller is quicker to look at."""
    *smaller, largest = sorted(files, key=lambda file: file.exists() and file.stat().st_size)
    return next(filter(is_mask, smaller), largest)


def read(source: Source) -> Listing | None:
    if not (tables := source.named(TABLES)):
        return None
    under = defaultdict(list)
    for file in source.tree.images:
        for folder in source.tree.folders(file):
            under[folder].append(file)

    def files(written: str) -> list[Path]:
        """The download keeps only a path's first folder, and a common JPEG copy only its last."""
        found = (under[folder] for folder in written.split("/")[:-1] if folder in under)
        return next(found, [source.tree.literal(written)])

    samples, crops = [], set()
    for path in tables:
        table = read_table(path, [IMAGE, MASK])
        split = Split.TRAIN if "train" in path.name.lower() else Split.TEST
        rows = table["patient_id"], source.labels(table, "pathology"), table[IMAGE], table[MASK]
        for group, label, image, masks, crop in zip(*rows, table[CROP], strict=True):
            mask = mask_among(files(masks))
            crops |= {*files(masks), *files(crop)} - {mask}
            sample = source.sample(files(image)[0], label)
            samples.append(replace(sample, masks=(mask,), group=group, split=split))
    crops &= set(source.tree.images)
    message = f"Left out {count(len(crops), 'crop')} of lesions: whole mammograms are used."
    note = Finding(Level.INFO, "unused", message, sorted(map(source.tree.name, crops)))
    notes = [note] if crops else []
    return Listing("CBIS-DDSM", with_worst_label(samples), tables, CLASSES, ["label"], notes, crops)

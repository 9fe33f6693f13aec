"""Mini-DDSM: `Cancer/0001/C_0001_1.RIGHT_CC.png`, with `..._Mask.png` beside it."""

import re
from dataclasses import replace

from oncotune.data.findings import Finding, Level
from oncotune.data.layouts.folders import place_of, with_masks
from oncotune.data.layouts.listing import Listing, Source
from oncotune.data.sample import Sample

NAME = re.compile(r"[A-D]_(\d{4})_\d\.(LEFT|RIGHT)_(CC|MLO)", re.IGNORECASE)
CLASSES = {"benign": "benign", "cancer": "malignant", "normal": "normal"}
BY_BREAST = (
    "Mini-DDSM labels whole cases. A breast with no mask, whose partner has one, counts as normal."
)


def patient(stem: str) -> str | None:
    name = NAME.match(stem)
    return f"ddsm-{name[1]}" if name else None


def by_breast(samples: list[Sample]) -> list[Sample]:
    def breast(sample: Sample) -> tuple[str | None, bool]:
        return patient(sample.image.stem), "left" in sample.image.stem.casefold()

    marked = {breast(sample) for sample in samples if sample.masks}
    healthy = {(case, not left) for case, left in marked} - marked
    return [replace(own, label="Normal") if breast(own) in healthy else own for own in samples]


def read(source: Source) -> Listing | None:
    tree = source.tree
    views = [
        file
        for file in ([] if source.file else tree.scans)
        if NAME.match(file.name) and file.parent.parent.name.casefold() in CLASSES
    ]
    if not views:
        return None
    # The download holds every view twice. The JPEG edition is reported as unused.
    deep = {file.stem for file in views if file.suffix == ".png"}
    samples = [
        replace(source.sample(file, file.parent.parent.name), split=place_of(tree, file).split)
        for file in views
        if file.suffix == ".png" or file.stem not in deep
    ]
    findings = [Finding(Level.INFO, "labels", BY_BREAST)]
    samples = by_breast(with_masks(tree, samples))
    return Listing("Mini-DDSM", samples, classes=CLASSES, findings=findings)

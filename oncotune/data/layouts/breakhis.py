"""BreakHis: `SOB_B_F-14-25197-100-001.png` is benign, subtype F, slide 14-25197, at 100x."""

import re
from dataclasses import replace

from oncotune.data.layouts.folders import place_of
from oncotune.data.layouts.listing import Listing, Source
from oncotune.errors import unknown

NAME = re.compile(r"SOB_(?P<label>[BM])_(?P<subtype>[A-Z]+)-(?P<slide>\d+-\d+)[A-Z]*-\d+-\d+", re.I)
CLASSES = {"B": "benign", "M": "malignant"}


def patient(stem: str) -> str | None:
    """Slides such as 14-22549AB and 14-22549CD share a biopsy's number, so they stay together."""
    name = NAME.match(stem)
    return name["slide"] if name else None


def read(source: Source) -> Listing | None:
    images = [] if source.file else source.tree.images
    names = {file: name for file in images if (name := NAME.match(file.name))}
    if len(names) <= len(images) / 2:
        return None
    field = source.columns.label.casefold() or "label"
    if field not in ("label", "subtype"):
        raise unknown("BreakHis label", field, ("label", "subtype"))
    samples = [
        replace(source.sample(file, name[field]), split=place_of(source.tree, file).split)
        for file, name in names.items()
    ]
    return Listing("BreakHis", samples, classes=CLASSES, roles=["label"])

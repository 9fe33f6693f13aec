"""mini-MIAS: `mdb001.pgm` and so on, and `Info.txt` with a line for each abnormality."""

import re

from oncotune.data.labels import BLANK
from oncotune.data.layouts.listing import Listing, Source, with_worst_label
from oncotune.data.table import MOST_BYTES
from oncotune.files import read_text

LINE = re.compile(r"^\W*(mdb\d{3})\s+[FGD]\s+([A-Z]{4})\b[ \t]*([BM]\b)?", re.MULTILINE)
SEVERITIES = {"B": "benign", "M": "malignant"}


def patient(stem: str) -> str | None:
    """Films come in pairs: the two breasts of one woman."""
    film = re.match(r"mdb(\d{3})(?!\d)", stem, re.IGNORECASE)
    return f"mias-{(int(film[1]) + 1) // 2:03}" if film else None


def read(source: Source) -> Listing | None:
    for info in source.named(r"info\.txt"):
        samples = [
            source.sample(
                source.tree.locate(film),
                "normal" if abnormality == "NORM" else SEVERITIES.get(severity, BLANK),
            )
            for film, abnormality, severity in LINE.findall(read_text(info, MOST_BYTES))
        ]
        if samples:
            return Listing("mini-MIAS", with_worst_label(samples), [info])
    return None

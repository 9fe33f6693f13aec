"""INbreast: `INbreast.csv`, and DICOM files like `22678622_61b13c59bcba149e_MG_R_CC_ANON.dcm`."""

import re

from oncotune.data.layouts.listing import Listing, Source

NAME = re.compile(r"(\d+)_([0-9a-f]{16})_MG_", re.IGNORECASE)
BI_RADS = {"1": "normal", **dict.fromkeys("23", "benign"), **dict.fromkeys("456", "malignant")}


def patient(stem: str) -> str | None:
    """The table's own patient column says only `removed`."""
    name = NAME.match(stem)
    return name[2] if name else None


def read(source: Source) -> Listing | None:
    if not (table := source.published_table(r"inbreast\.(csv|xlsx)", "File Name", "Bi-Rads")):
        return None
    tree = source.tree
    files = {name[1]: file for file in tree.scans if (name := NAME.match(file.name))}
    samples = [
        source.sample(files.get(number) or tree.locate(number), label)
        for number, label in zip(table["File Name"], source.labels(table, "Bi-Rads"), strict=True)
    ]
    classes = {} if source.columns.label else BI_RADS
    return Listing("INbreast", samples, [table.path], classes, roles=["label"])

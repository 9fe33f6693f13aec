"""BUS-BRA: `bus_data.csv`, `Images/bus_0001-l.png` and `Masks/mask_0001-l.png`."""

import re
from dataclasses import replace

from oncotune.data.layouts.listing import Listing, Source


def patient(stem: str) -> str | None:
    name = re.match(r"bus_(\d{4})-[lrs]", stem)
    return str(int(name[1])) if name else None


def read(source: Source) -> Listing | None:
    if not (table := source.published_table(r"bus_data\.csv", "ID", "Case", "Pathology")):
        return None
    tree, labels = source.tree, source.labels(table, "Pathology")
    samples = [
        replace(
            source.sample(tree.locate(name), label),
            masks=(tree.locate(name.replace("bus", "mask"), mask=True),),
            group=case,
        )
        for name, case, label in zip(table["ID"], table["Case"], labels, strict=True)
    ]
    return Listing("BUS-BRA", samples, [table.path], roles=["label"])

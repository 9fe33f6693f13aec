"""What every layout is given, and what it yields."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from oncotune.data.findings import Finding
from oncotune.data.labels import BLANK
from oncotune.data.sample import Sample, gather
from oncotune.data.settings import Columns, TaskName
from oncotune.data.table import Table, is_blank, read_headings, read_table, simple
from oncotune.data.tree import Tree


@dataclass(frozen=True)
class Source:
    tree: Tree
    file: Path | None
    """The file that the user gave, if it was not a folder."""
    columns: Columns
    task: TaskName | None

    @property
    def files(self) -> Sequence[Path]:
        return [self.file] if self.file else self.tree.files

    def named(self, pattern: str) -> list[Path]:
        name = re.compile(pattern, re.IGNORECASE)
        return [file for file in self.files if name.fullmatch(file.name)]

    def sample(self, image: Path, label: str) -> Sample:
        return Sample(self.tree.name(image), image, label)

    def published_table(self, pattern: str, *headings: str) -> Table | None:
        """A public set's table, known by its name and its headings."""
        for file in self.named(pattern):
            if set(map(simple, headings)) <= set(map(simple, read_headings(file, headings))):
                return read_table(file, headings)
        return None

    def labels(self, table: Table, usual: str) -> list[str]:
        return [BLANK if is_blank(cell) else cell for cell in table[self.columns.label or usual]]


@dataclass(frozen=True)
class Listing:
    layout: str
    samples: Sequence[Sample]
    """One for each row, so an image may appear twice."""
    tables: Sequence[Path] = ()
    classes: Mapping[str, str] = field(default_factory=dict)
    """The class that a label means by default, where that is not the label itself."""
    roles: Collection[str] = ()
    """The columns that `data.columns` can name in this layout."""
    findings: Sequence[Finding] = ()
    explained: Collection[Path] = ()
    """Images that are not used, for a reason that `findings` gives."""
    patient_folders: bool = False
    """Whether the samples' groups are only the names of their folders."""


def with_worst_label(samples: Sequence[Sample]) -> list[Sample]:
    """Where rows are lesions, one malignant lesion makes the image malignant."""

    def severity(label: str) -> tuple[bool, str]:
        return label.casefold() == "malignant", label

    return [
        replace(row, label=max((row.label for row in rows), key=severity))
        for rows in gather(samples, lambda sample: sample.image).values()
        for row in rows
    ]

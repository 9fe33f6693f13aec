"""Which columns of someone's own table hold the image, label, mask, group and split."""

import re
from collections.abc import Sequence
from itertools import product

from oncotune.data.findings import option
from oncotune.data.sample import split_named
from oncotune.data.settings import DECLINED, Columns
from oncotune.data.table import Table, is_blank, simple
from oncotune.errors import UserError, some


def spellings(words: str, endings: str = "") -> set[str]:
    return set(map("".join, product(words.split(), ["", *endings.split()])))


FILE_ENDINGS = "s path paths file files name filename filepath"
USUAL = {
    "image": spellings("image img scan picture dicom", f"{FILE_ENDINGS} id")
    | spellings("file", "name path")
    | spellings("path fullpath relativepath fname"),
    "label": spellings("label class", "s name")
    | spellings("diagnosis dx pathology target category classification"),
    "mask": spellings("mask seg segmentation roimask lesionmask tumormask", FILE_ENDINGS),
    "group": spellings("patient subject case participant person group", "id no nr number code")
    | spellings("pid patid mrn"),
    "split": spellings("split subset partition datasplit"),
}
# Taken only when the table has none of the usual ones.
UNUSUAL = {"image": spellings("id name"), "label": spellings("birads cancer malignant status y")}

ID_HEADING = re.compile(r"(id|no|nr|num|number|code|key)$|patient|subject|accession|study|exam")
ATTRIBUTES = re.compile(
    r"\b(age|width|height|size|area|diameter|rows|columns|bi ?rads|acr|density|assessment|view|side"
    r"|laterality|date|year|site|device|machine|scanner|class|label|category|grade|stage|score|fold"
    r"|magnification|frame|slice|histology|type|subtype|shape|margins?|notes?|comments?|mm|cm|x|y)\b"
)
MEASUREMENT = re.compile(r"-?\d+[.,]\d*[1-9]\d*|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")


def known_headings(columns: Columns) -> set[str]:
    return set(columns.model_dump().values()).union(*USUAL.values())


def could_be(role: str, heading: str, columns: Columns) -> bool:
    named = getattr(columns, role)
    return simple(heading) in ({simple(named)} if named else USUAL[role])


def candidates(table: Table, columns: Columns) -> dict[str, list[int]]:
    """The columns that could play each role."""
    named = {role: heading for role, heading in columns.model_dump().items() if heading}
    found = {role: [] if name == DECLINED else [table.find(name)] for role, name in named.items()}
    free = {
        number: simple(heading)
        for number, heading in enumerate(table.headings)
        if [number] not in found.values() and not all(map(is_blank, table.cells(number)))
    }
    # Whatever its heading (`set`, `fold`, even `group`), a column of train and test is a split.
    splits = [number for number in free if all(map(split_named, table.cells(number)))]
    for role in USUAL.keys() - named.keys():
        usual, unusual = (
            [
                number
                for number, heading in free.items()
                if heading in names and number not in splits
            ]
            for names in (USUAL[role], UNUSUAL.get(role, ()))
        )
        found[role] = sorted(usual + splits) if role == "split" else usual or unusual
    return found


def ambiguity(table: Table, role: str, numbers: Sequence[int]) -> str:
    headings = [table.headings[number] for number in numbers]
    fix = f"Choose one, as in {option(f'columns.{role}', headings[0])}."
    return (
        f"The columns {' and '.join(map(repr, headings))} of {table.path} could each be the "
        f"{role}. {fix if len(set(headings)) > 1 else 'Rename one.'}"
    )


def missing(table: Table, role: str) -> UserError:
    return UserError(
        f"No column of {table.path} is known as the {role}. Its headings are "
        f"{some((repr(heading[:40]) for heading in table.headings), 20)}. "
        f"Name it with {option(f'columns.{role}', 'HEADING')}."
    )


def holds_repeating_ids(heading: str, cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if not is_blank(cell)]
    distinct = set(values)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).casefold()
    if len(distinct) in (1, len(values)) or ATTRIBUTES.search(words):
        return False
    if ID_HEADING.search(simple(heading)):
        return True
    if any(map(MEASUREMENT.fullmatch, distinct)):
        return False
    if all(re.search(r"\d", value) for value in distinct):
        return len(distinct) >= min(6, max(3, len(values) / 4))
    return len(distinct) >= max(6, len(values) / 10)  # People's names, but not a few categories.


def refuse_unused_ids(table: Table, used: set[int]) -> None:
    """Ignoring a patient column would leak, and nothing would show it."""
    suspects = [
        heading
        for number, heading in enumerate(table.headings)
        if number not in used and holds_repeating_ids(heading, table.cells(number))
    ]
    if suspects:
        raise UserError(
            f"Ids repeat in {' and '.join(map(repr, suspects))} in {table.path}, so that may be "
            f"the patient. If it is, add {option('columns.group', suspects[0])}. "
            f"If not, add {option('columns.group', DECLINED)}."
        )

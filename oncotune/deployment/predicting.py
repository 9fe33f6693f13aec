"""Predicts files and folders into a table, and into masks that mirror the input's folders."""

import csv
import io
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from oncotune.data.outputs import explained, refuse_foreign, refuse_full_folder, write_own
from oncotune.data.table import as_text
from oncotune.deployment.bundle import Bundle, Prediction, full_path, list_sources, load_bundle
from oncotune.errors import UserError
from oncotune.platform.study import Location

TABLE = "predictions.csv"


def names_within(paths: Sequence[Location], files: Sequence[Path]) -> list[Path]:
    """From the one folder that holds all that was given."""
    given = map(full_path, paths)
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in given])
    return [file.relative_to(root) for file in files]


def mask_names(names: Sequence[Path]) -> list[Path]:
    """Files that differ only in their endings keep those in their masks' names."""
    short = [name.with_name(f"{name.stem}_mask.png") for name in names]
    uses = Counter(str(name).casefold() for name in short)
    pairs = zip(names, short, strict=True)
    return [
        s if uses[str(s).casefold()] == 1 else n.with_name(f"{n.name}_mask.png") for n, s in pairs
    ]


def class_cells(prediction: Prediction) -> dict[str, Any]:
    chances = {f"p_{name}": f"{value:.6f}" for name, value in prediction.probabilities.items()}
    return {"class": as_text(prediction.label or ""), **chances}


def save_mask(prediction: Prediction, bundle: Bundle, out: Path, name: Path) -> dict[str, Any]:
    """One class is white. Several keep their numbers, as in the masks that were trained on."""
    assert prediction.mask is not None
    with explained(out / name):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(prediction.mask * (1 if bundle.classes[1:] else 255)).save(out / name)
    return {"mask": as_text(str(name)), "marked_pixels": int((prediction.mask > 0).sum())}


def to_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    headings = dict.fromkeys(key for row in rows for key in row if key != "error")
    text = io.StringIO()
    table = csv.DictWriter(text, [*headings, "error"], lineterminator="\n")
    table.writeheader()
    table.writerows(rows)
    return os.fsencode(text.getvalue())


def predict(
    bundle: Location,
    *paths: Location,
    out: Location,
    segmenter: Location | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """`out` is a CSV file or, where there are masks, a new folder for them and the table.

    With a `segmenter` beside a classifier's bundle, each image gets both a class and a mask.
    """
    bundles = [load_bundle(folder) for folder in (bundle, segmenter) if folder]
    if segmenter and [own.task for own in bundles] != ["classify", "segment"]:
        raise UserError("Give a classifier's bundle first, and a segmenter's with --segmenter.")
    files = [file for file in dict.fromkeys(list_sources(paths)) if isinstance(file, Path)]
    if not files:
        raise UserError("There is nothing to predict. Give files or folders.")
    out, with_masks = Path(out).expanduser().absolute(), bundles[-1].task == "segment"
    table = out / TABLE if with_masks or out.is_dir() else out
    if with_masks:
        refuse_full_folder(out)
    elif table.suffix.lower() != ".csv":
        raise UserError(f"Classes go into a table. Give --out a name like {TABLE}.")
    refuse_foreign(table, None, "predictions", "--out")
    names, rows = names_within(paths, files), []
    unreadable: dict[str, str] = {}
    streams = (own.stream(files) for own in bundles)
    for name, mask_name, *found in zip(names, mask_names(names), *streams, strict=True):
        row: dict[str, Any] = {"image": as_text(str(name))}
        for own, prediction in zip(bundles, found, strict=True):
            if prediction.error:
                row["error"] = as_text(unreadable.setdefault(str(name), prediction.error))
            elif own.task == "segment":
                row |= save_mask(prediction, own, out, mask_name)
            else:
                row |= class_cells(prediction)
        rows.append(row)
        progress(len(rows), len(files))
    if len(unreadable) == len(files):
        raise UserError(f"No image could be read. {files[0]}: {unreadable[str(names[0])]}.")
    write_own(table, to_csv(rows), "predictions")
    return {
        "images": len(files) - len(unreadable),
        "classes": dict(Counter(row["class"] for row in rows if "class" in row)),
        "masks": str(out) if with_masks else None,
        "table": str(table),
        "unreadable": unreadable,
    }

"""How well the audit finds copies in a dataset.

    python -m benchmarks.copies FOLDER [--known duplicates.csv]

`--known` lists published duplicates, under `image` and `group`. Then a sample of the images is
copied with each kind of edit, and searched for among all the rest.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.copies import find_copies
from oncotune.data.groups import components
from oncotune.data.images import decode, plain
from oncotune.data.likeness import to_thumbnail
from oncotune.data.sample import gather
from oncotune.data.settings import Data
from oncotune.data.table import read_table

EDITED = 100


def recompress(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=30)
    return Image.open(content)


def annotate(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image = image.copy()
    draw, size = ImageDraw.Draw(image), np.array(image.size)
    draw.text(tuple(size * (0.05, 0.85)), "LEFT BREAST 10:00", "white", font_size=size[1] / 16)
    ends = rng.uniform(0.2, 0.8, (2, 2)) * size
    draw.line(ends.ravel().tolist(), "white", max(1, size[0] // 200))
    for end in ends:
        draw.text(tuple(end), "+", "white", anchor="mm", font_size=size[1] / 10)
    return image


def crop(image: Image.Image, rng: np.random.Generator, kept: float) -> Image.Image:
    corner = rng.uniform(0, 1 - kept, 2)
    return image.crop(tuple(np.ravel([corner, corner + kept] * np.array(image.size))))


EDITS = {
    "resized to a third": lambda image, rng: image.reduce(3),
    "JPEG at quality 30": recompress,
    "text and callipers": annotate,
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    **{
        f"cropped to {kept:.0%} of each side": lambda image, rng, kept=kept: crop(image, rng, kept)
        for kept in (0.9, 0.8, 0.7, 0.6, 0.5)
    },
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--known", type=Path)
    given = parser.parse_args()
    audit = run_audit(take_inventory(Data(path=given.data.absolute())))
    sets = [names for f in audit.findings if f.kind == "copies" for names in f.sets]
    print(f"{len(audit.samples)} images, {audit.summary()['groups']} groups, {len(sets)} copied")
    if given.known:
        groups = {sample.image.name: sample.group for sample in audit.samples}
        known = gather(read_table(given.known, ["image", "group"]).rows, lambda row: row[1])
        whole = sum(
            len({groups[Path(row[0]).name] for row in rows}) == 1 for rows in known.values()
        )
        print(f"{whole} of {len(known)} published groups are whole")
    rng = np.random.default_rng(0)
    thumbnails = [audit.survey.thumbnails[sample.image] for sample in audit.samples]
    chosen = rng.permutation(len(thumbnails))[:EDITED]
    images = [plain(decode(audit.samples[item].image).image) for item in chosen]
    for name, edit in EDITS.items():
        every = np.stack(thumbnails + [to_thumbnail(edit(image, rng)) for image in images])
        joined = components(len(every), find_copies(every, threads=1).tolist())
        home = {item: items[0] for items in joined for item in items}
        found = sum(home[item] == home[copy] for copy, item in enumerate(chosen, len(thumbnails)))
        print(f"{name}: {found} of {len(chosen)} found")

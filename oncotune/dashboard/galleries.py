"""Pictures of cases, with their captions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from oncotune.dashboard import painting
from oncotune.dashboard.markup import Picture
from oncotune.dashboard.outcomes import Outcomes, previews
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.masks import class_dice
from oncotune.trainables.scoring.verdicts import kept_predictions

NO_IMAGES = "This study holds no images, as it was made with keep_cases=false."


def file_name(outcomes: Outcomes, case: int) -> str:
    return PurePosixPath(outcomes.sample(case)["image"]).name


def images_of(outcomes: Outcomes, cases: Sequence[int], suffix: str = "jpg") -> list[Image.Image]:
    found = previews(outcomes.study, rows := [outcomes.rows[case] for case in cases], suffix)
    blank = Image.new("L", (96, 96))
    return [found.get(row, blank) for row in rows]


def mask_verdict(dice: float, marked: bool) -> str:
    if np.isnan(dice):
        return "False finding" if marked else "Normal, and left clear"
    return f"Dice {dice:.2f}" if marked else "Lesion missed"


def stored_verdict(outcomes: Outcomes, case: int) -> str:
    return mask_verdict(outcomes.arrays["dice"][case], bool(outcomes.marked[case]))


def drawn_verdict(truth: np.ndarray, found: np.ndarray) -> str:
    return mask_verdict(
        class_dice(truth, found).mean() if truth.any() else np.nan, bool(found.any())
    )


def predicted_mask(
    outcomes: Outcomes, case: int, shape: tuple[int, ...], threshold: float | None = None
) -> np.ndarray:
    """With a threshold of one's own there is no gate, so that a faint guess shows too."""
    kept = outcomes.arrays if "maps" in outcomes.arrays else outcomes.explained
    (maps,) = kept_predictions({name: kept[name][[case]] for name in ("maps", "peak")})
    rule = Decision(**outcomes.model["decision"])
    return (rule if threshold is None else replace(rule, threshold=threshold, gate=0)).apply(
        maps, shape
    )[0]


def outlined(outcomes: Outcomes, cases: Sequence[int]) -> list[Picture]:
    pictures, truths = [], map(np.asarray, images_of(outcomes, cases, "png"))
    for case, image, truth in zip(cases, images_of(outcomes, cases), truths, strict=True):
        found = predicted_mask(outcomes, case, truth.shape)
        drawn = painting.masked(image, truth, [painting.TRUTH], 0)
        drawn = painting.masked(drawn, found, [painting.PREDICTION], 0)
        pictures.append(Picture(drawn, stored_verdict(outcomes, case), file_name(outcomes, case)))
    return pictures


def class_verdict(outcomes: Outcomes, case: int) -> str:
    truth, answer = outcomes.labels[case], outcomes.answers[case]
    names, chance = outcomes.study.header["data"]["classes"], outcomes.arrays["probabilities"][case]
    said = "rightly" if truth == answer else f"called {names[answer]}"
    return f"{names[truth]}, {said} ({chance[answer]:.0%})"


def heat_maps(outcomes: Outcomes) -> dict[int, np.ndarray]:
    if "grad_cam" in outcomes.arrays:
        return dict(enumerate(outcomes.arrays["grad_cam"]))
    if "grad_cam" in (explained := outcomes.explained):
        return dict(zip(explained["cases"].tolist(), explained["grad_cam"] / 255, strict=True))
    return {}


def mistakes(outcomes: Outcomes, cases: Sequence[int], heat: bool = True) -> list[Picture]:
    maps = heat_maps(outcomes) if heat else {}
    return [
        Picture(
            painting.heated(image, maps[case]) if case in maps else image,
            class_verdict(outcomes, case),
            file_name(outcomes, case),
        )
        for case, image in zip(cases, images_of(outcomes, cases), strict=True)
    ]


def stages(outcomes: Outcomes, case: int) -> list[Picture]:
    """The image, and what each stage made of it if the study kept that."""
    (image,), explained = images_of(outcomes, [case]), outcomes.explained
    pictures = [Picture(image, "Read and resized")]
    if case in (cases := explained["cases"].tolist() if explained else []):
        for key in sorted(key for key in explained if key.startswith("stage")):
            after = Image.fromarray(explained[key][cases.index(case)].squeeze()).resize(image.size)
            pictures.append(Picture(after, key.split(maxsplit=2)[2]))
    if case in (maps := heat_maps(outcomes)):
        pictures.append(Picture(painting.heated(image, maps[case]), "Where it looked"))
    return pictures

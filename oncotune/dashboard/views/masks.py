"""Predicted masks beside the truth."""

import numpy as np
import streamlit as st

from oncotune.dashboard import galleries, markup, painting
from oncotune.dashboard.markup import Picture
from oncotune.dashboard.outcomes import Outcomes, segments
from oncotune.dashboard.views.browsing import choose_case, choose_pictured, choose_trial
from oncotune.dashboard.widgets import choose, show
from oncotune.platform.study import Study

OWN = "its own"
THRESHOLDS = OWN, *(f"{share / 20:.2f}" for share in range(1, 20))
OPACITIES = "outline", *(f"{share}0%" for share in range(1, 11))
THRESHOLD_HELP = (
    "A share of the image's highest probability. The model's own rule also drops faint findings."
)
WORST = 12


def draw_case(models: list[Outcomes], case: int, threshold: float | None, opacity: float) -> None:
    first, classes = models[0], models[0].study.header["data"]["classes"]
    (image,), (mask,) = (galleries.images_of(first, [case], kind) for kind in ("jpg", "png"))
    truth, by_class = np.asarray(mask), list(painting.MASK_CLASSES) if classes[1:] else []
    pictures = []
    for outcomes in models:
        found = galleries.predicted_mask(outcomes, case, truth.shape, threshold)
        drawn = painting.masked(image, found, by_class or [painting.PREDICTION], opacity)
        pictures += [
            Picture(
                drawn,
                f"{outcomes.name}: prediction",
                f"{galleries.drawn_verdict(truth, found)}, as drawn",
            ),
            Picture(
                painting.errors(image, truth, found, max(opacity, 0.4)), f"{outcomes.name}: errors"
            ),
        ]
    given = [
        Picture(image, "Image", galleries.file_name(first, case)),
        Picture(painting.masked(image, truth, by_class or [painting.TRUTH], opacity), "Truth"),
    ]
    if models[1:]:  # Each column is then one source, with its mask above.
        show(markup.gallery([given[1], *pictures[::2], given[0], *pictures[1::2]], 3))
    else:
        show(markup.gallery(given + pictures, 4))
    keys = {
        f"In errors: {name}" if name == "found" else name: own
        for name, own in painting.ERRORS.items()
    }
    show(markup.legend(dict(zip(classes, by_class, strict=False)) | keys))


def draw(study: Study) -> None:
    if not segments(study):
        return show(markup.note("This study classifies, so it has no masks. See its Cases."))
    splits, trials, rivals = st.columns([1, 1.4, 1.4])
    if not (outcomes := choose_pictured(study, splits, trials)):
        return
    models = [outcomes]
    if outcomes.split == "validation":
        models += filter(
            None, [choose_trial(study, rivals, "Set beside it", "rival", optional=True)]
        )
    cases, cut, veil = st.columns([2.4, 1, 1], gap="medium")
    case = choose_case(outcomes, cases, galleries.stored_verdict)
    threshold = choose(cut.select_slider, "Threshold", "threshold", THRESHOLDS, help=THRESHOLD_HELP)
    opacity = (
        OPACITIES.index(choose(veil.select_slider, "Opacity", "opacity", OPACITIES, "30%")) / 10
    )
    draw_case(models, case, None if threshold == OWN else float(threshold), opacity)
    show(
        markup.heading("The worst cases", outcomes.name, outcomes.split),
        markup.legend(painting.OUTLINES),
        markup.gallery(galleries.outlined(outcomes, outcomes.order[:WORST]), 6),
    )

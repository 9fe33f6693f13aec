"""A classifier's worst mistakes, and what became of an image on its way through."""

import streamlit as st

from oncotune.dashboard import galleries, markup
from oncotune.dashboard.outcomes import Outcomes, segments
from oncotune.dashboard.views.browsing import choose_case, choose_pictured
from oncotune.dashboard.widgets import show, switch
from oncotune.platform.study import EXPLAINED, Study


def about_heat(outcomes: Outcomes) -> str:
    if galleries.heat_maps(outcomes):
        return "Grad-CAM marks what spoke most for the answer, in red and then yellow."
    if outcomes.explained:
        return "This model has no feature maps, so it has no Grad-CAM."
    return (
        "Grad-CAM is added when the search ends, for the final model and each system's best trial."
    )


def draw(study: Study) -> None:
    if segments(study):
        return show(markup.note("This study segments. Its worst cases are on the Masks page."))
    splits, trials, overlay = st.columns([1, 2, 1])
    if not (outcomes := choose_pictured(study, splits, trials)):
        return
    heat = switch(overlay, "Grad-CAM", "heat", ["on", "off"]) == "on"
    wrong = int((outcomes.answers != outcomes.labels).sum())
    show(
        markup.lead(f"{outcomes.name} gets {wrong:,} of {len(outcomes.rows):,} images wrong."),
        markup.heading("The worst cases", about_heat(outcomes), outcomes.split),
        markup.gallery(galleries.mistakes(outcomes, outcomes.order[:EXPLAINED], heat), 4),
        markup.heading(
            "Stage by stage",
            f"Kept for the {EXPLAINED} worst cases. A system that only resizes has none.",
        ),
    )
    case = choose_case(outcomes, st.container(), galleries.class_verdict)
    pictures = galleries.stages(outcomes, case)
    show(markup.gallery(pictures, max(len(pictures), 4)))

"""Scores across systems and studies, and one model's in detail."""

import streamlit as st

from oncotune.dashboard import markup, sections
from oncotune.dashboard.outcomes import is_tested, segments
from oncotune.dashboard.shelf import Shelf
from oncotune.dashboard.views.browsing import choose_outcomes
from oncotune.dashboard.widgets import choose_several, show, switch
from oncotune.dashboard.wording import named, searcher_of, why_untested
from oncotune.platform.comparison import SHOWN
from oncotune.platform.result_tables import cells
from oncotune.platform.study import Study


@st.cache_data(
    max_entries=16,
    show_spinner="Resampling",
    hash_funcs={Study: lambda own: (own.place, own.run, own.records)},
)
def test_tables(studies: list[Study], paired: bool) -> list[sections.Block]:
    return list(sections.score_tables(studies, paired))


def validation_table(studies: dict[str, Study], metrics: tuple[str, ...]) -> str:
    rows = (
        [
            name,
            trial.system,
            searcher_of(study),
            trial.id,
            *cells(metrics, trial.best_step["metrics"], {}),
        ]
        for name, study in studies.items()
        for trial in study.champions()
    )
    return markup.table(["study", "system", "searcher", "trial", *map(named, metrics)], rows)


def draw(shelf: Shelf, name: str, study: Study) -> None:
    others = {own: shelf.attempt(own) for own in shelf.names() if own != name}
    alike = {
        n: own
        for n, own in others.items()
        if isinstance(own, Study) and segments(own) == segments(study)
    }
    picker, pairing = st.columns([3, 1], vertical_alignment="bottom")
    beside = choose_several(
        picker.multiselect, "Compare with", "versus", list(alike), placeholder="Other studies"
    )
    studies = {name: study} | {own: alike[own] for own in beside}
    if tested := [own for own in studies.values() if is_tested(own)]:
        show(
            *test_tables(
                tested, switch(pairing, "Paired differences", "paired", ["no", "yes"]) == "yes"
            )
        )
    for own in (own for own in studies if not is_tested(studies[own])):
        show(markup.note(f"{own} has no test score: {why_untested(studies[own])}."))
    metrics = tuple(own for own in SHOWN[study.header["settings"]["task"]] if own != "hd95")
    show(markup.heading("Each system's best trial", sections.FLATTERED, "validation"))
    show(validation_table(studies, metrics))
    st.divider()
    splits, trials = st.columns(2)
    outcomes = choose_outcomes(study, splits, trials, "scores", first="test")
    if not outcomes:
        return
    show(
        markup.lead(
            f"{outcomes.name} of {name}, on {len(outcomes.rows):,} {outcomes.split} images."
        )
    )
    show(*sections.diagnostics(outcomes))

"""The controls that choose whose results a page shows, and on which split."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from oncotune.dashboard import galleries, markup
from oncotune.dashboard.outcomes import Outcomes, is_tested, kept_trials, on_test, on_validation
from oncotune.dashboard.widgets import choose, select, show, switch
from oncotune.dashboard.wording import NO_TRIAL, about, why_no_score
from oncotune.errors import UserError
from oncotune.platform.study import Study

NOT_HELD = "The study does not hold this trial's predictions."


def choose_trial(
    study: Study, place: Any, label: str, key: str, optional: bool = False
) -> Outcomes | None:
    """One that is on show stays so, even after the search has dropped its predictions."""
    held = st.session_state.get(f"held {key}")
    number, outcomes = held if held and held[1].study is study else (NO_TRIAL, None)
    options = [*[NO_TRIAL] * optional, *(trial.id for trial in kept_trials(study))]
    options += [number] * bool(outcomes and number not in options)
    if not options:
        return None

    chosen = choose(place.selectbox, label, key, options, format_func=partial(about, study))
    if chosen == NO_TRIAL:
        return None
    try:
        fresh = on_validation(study, study.trials[chosen]) if study.trials[chosen].sound else None
    except UserError:  # The search may delete a file between our looking and our reading.
        if study.state != "running":
            raise
        fresh = None
    outcomes = fresh or (outcomes if chosen == number else None)
    st.session_state[f"held {key}"] = outcomes and (chosen, outcomes)
    return outcomes


def choose_outcomes(
    study: Study, splits: Any, trials: Any, key: str = "images", first: str = "validation"
) -> Outcomes | None:
    """If there are none, it says why. Test cases are offered only once the winner is fixed."""
    options = ["validation", "test"] if is_tested(study) else ["validation"]
    default = first if first in options else None
    if switch(splits, "Images", key, options, default=default) == "test":
        return on_test(study)
    if not (outcomes := choose_trial(study, trials, "Trial", "leader")):
        show(markup.note(NOT_HELD if study.ranking() else why_no_score(study)))
    return outcomes


def choose_pictured(study: Study, splits: Any, trials: Any) -> Outcomes | None:
    if study.header["settings"]["keep_cases"]:
        return choose_outcomes(study, splits, trials)
    show(markup.note(galleries.NO_IMAGES))
    return None


def choose_case(outcomes: Outcomes, place: Any, verdict: Callable[[Outcomes, int], str]) -> int:
    """The address names the image's row, so it stays when the order or the trial changes."""
    cases = {outcomes.rows[case]: case for case in outcomes.order}
    rows, (picker, button) = list(cases), place.columns([4, 1], vertical_alignment="bottom")

    def name(row: int) -> str:
        return f"{verdict(outcomes, cases[row])}: {outcomes.sample(cases[row])['image']}"

    row = choose(picker.selectbox, "Case, worst first", "case", rows, format_func=name)
    following = rows[(rows.index(row) + 1) % len(rows)]
    button.button("Next", on_click=select, args=("case", following), width="stretch")
    return cases[row]

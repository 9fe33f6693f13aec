"""The table of trials, and one or two of them in full."""

from functools import partial

import streamlit as st

from oncotune.dashboard import markup
from oncotune.dashboard.figures import progress
from oncotune.dashboard.frames import FACTS, OVER_LIMIT, to_csv, trial_frame
from oncotune.dashboard.markup import heading
from oncotune.dashboard.widgets import choose, choose_several, show
from oncotune.dashboard.wording import NO_TRIAL, about, figure, named
from oncotune.errors import short
from oncotune.platform.study import Study
from oncotune.platform.trial import State, Trial

FORMATS = {"score": "%.4f", "seconds": "%.1f", "latency (ms)": "%.1f", "size (MB)": "%.1f"}


def draw_table(study: Study) -> None:
    frame = trial_frame(study)
    by_state, by_system, download = st.columns([2, 2, 1], vertical_alignment="bottom")
    filters = {
        "state": (by_state, [*(state.value for state in State), OVER_LIMIT]),
        "system": (by_system, study.header["settings"]["system"].split(",")),
    }
    for name, (place, options) in filters.items():
        if kept := choose_several(
            place.multiselect, name.title(), name, options, placeholder="All"
        ):
            frame = frame[frame[name].isin(kept)]
    download.download_button(
        "Download CSV", partial(to_csv, frame), "trials.csv", "text/csv", width="stretch"
    )
    numbers = (
        dict.fromkeys(frame.select_dtypes("float").columns.difference(FACTS), "%.3g") | FORMATS
    )
    titles = {"score": f"validation {named(study.metric)}"}
    columns = {
        name: st.column_config.NumberColumn(titles.get(name), format=own)
        for name, own in numbers.items()
    }
    st.dataframe(frame, hide_index=True, column_config=columns, placeholder="", key="table")


def side_by_side(trials: list[Trial], rows: list[dict[str, str]], first: str) -> str:
    names = dict.fromkeys(name for own in rows for name in own)
    body = [[name, *(own.get(name, "") for own in rows)] for name in names]
    marked = ([*row, "differs" * (row[1] != row[-1])] for row in body)
    top = [first, *(f"trial {trial.id}" for trial in trials)]
    return markup.table([*top, ""], marked) if first == "parameter" else markup.table(top, body)


def draw(study: Study) -> None:
    draw_table(study)
    order, (first, second) = trial_frame(study).trial.tolist(), st.columns(2)
    label = partial(about, study)
    numbers = [
        choose(first.selectbox, "Open a trial", "trial", order, format_func=label),
        choose(second.selectbox, "Set beside it", "beside", [NO_TRIAL, *order], format_func=label),
    ]
    trials = [study.trials[number] for number in dict.fromkeys(numbers) if number != NO_TRIAL]
    for trial in (own for own in trials if own.error):
        show(heading(f"Why trial {trial.id} ended"), markup.code(str(trial.error)))
    if any(trial.steps for trial in trials):
        scores = [heading("Score", split="validation"), progress.curves(study, trials)]
        show([scores, [heading("Loss", split="train"), progress.curves(study, trials, of="loss")]])
    configs = [{"system": t.system} | {k: short(v) for k, v in t.config.items()} for t in trials]
    metrics: list[dict] = [t.best_step["metrics"] if t.sound else {} for t in trials]
    figures = [{named(name): figure(value) for name, value in own.items()} for own in metrics]
    show(
        [
            [heading("Configuration"), side_by_side(trials, configs, "parameter")],
            [
                heading("At the best step", split="validation"),
                side_by_side(trials, figures, "score"),
            ],
        ]
    )

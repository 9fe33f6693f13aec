"""What the search learned about its space."""

from functools import lru_cache, partial

import pandas as pd
import streamlit as st

from oncotune.dashboard import markup, sections
from oncotune.dashboard.figures import parameters, progress
from oncotune.dashboard.frames import importances, trial_frame
from oncotune.dashboard.markup import heading
from oncotune.dashboard.widgets import choose, choose_several, show, switch
from oncotune.dashboard.wording import SAMPLED, about, why_no_score
from oncotune.platform.history import flight_before, swarm_trials
from oncotune.platform.study import Study
from oncotune.searchers.space import Range, Space

AXES, SLICES, EARLIER = 7, 3, 300
NO_SWARM = "No swarm has flown here. One does after the opening trials, if the searcher is a swarm."
GUIDED = "Before each trial they fly on a model of the scores so far. The best one's place is next."
flight = lru_cache(maxsize=8)(flight_before)


def draw_parameters(study: Study, scored: pd.DataFrame) -> None:
    score, (left, right) = progress.score_axis(study), st.columns(2, gap="medium")
    shares = importances(scored)
    with left:
        show(*sections.what_matters(shares))
    with right:
        top = st.container()
        cost = switch(
            st, "Cost", "cost", ["latency (ms)", "size (MB)"], label_visibility="collapsed"
        )
        top.html(heading("Score against cost", split="validation"))
        show(parameters.trade_off(scored, cost, score))
    if not (names := list(shares.index)):
        return
    show(heading("Parallel coordinates", f"Each line is a trial. {SAMPLED}"))
    show(parameters.parallel(scored, names[:AXES], score))


def draw_slices(study: Study, scored: pd.DataFrame) -> None:
    if not (names := list(importances(scored).index)):
        return show(markup.note("The trials so far do not differ in any parameter."))
    show(heading("Slices", f"The score against one parameter. {SAMPLED}", "validation"))
    chosen = choose_several(
        st.multiselect, "Parameters", "slice", names, names[:SLICES], max_selections=4
    )
    show([[parameters.slice_of(scored, name, progress.score_axis(study))] for name in chosen])


def draw_swarm(study: Study) -> None:
    if not (flown := swarm_trials(study)):
        return show(markup.note(NO_SWARM))
    which, across, up = st.columns([2, 1, 1])
    ids = [trial.id for trial in reversed(flown)]
    richest = max(ids[:20], key=lambda number: len(study.trials[number].config))
    trial = study.trials[
        choose(
            which.selectbox,
            "Before",
            "flight",
            ids,
            richest,
            format_func=partial(about, study),
        )
    ]
    space = Space.from_json(study.header["spaces"][trial.system])
    names = sorted(trial.config, key=lambda name: not isinstance(space.parameters[name], Range))
    x = choose(across.selectbox, "Across", "x", names)
    y = choose(up.selectbox, "Up", "y", names, names[min(1, len(names) - 1)])
    if not (rounds := flight(study, trial)):
        return show(markup.note("This trial was chosen before there was enough to fly on."))
    earlier = [own.config for own in study.trials[: trial.id] if own.system == trial.system]
    show(parameters.swarm(space, rounds, [x, y], earlier[-EARLIER:], trial.config))


def draw(study: Study) -> None:
    scored = trial_frame(study).dropna(subset=["score"])
    if scored.empty:
        return show(markup.note(why_no_score(study)))
    parts = ["Parameters", "Slices", "Swarm"]
    if (part := switch(st, "Show", "part", parts, label_visibility="collapsed")) != "Swarm":
        return (draw_slices if part == "Slices" else draw_parameters)(study, scored)
    published = study.header["settings"]["swarm"]["published"]
    how = "Each agent's move is a real trial." if published else GUIDED
    show(heading("The swarm's agents", how))
    draw_swarm(study)

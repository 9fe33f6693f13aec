"""A search as it runs."""

import streamlit as st

from oncotune.dashboard import markup, sections
from oncotune.dashboard.figures import progress
from oncotune.dashboard.markup import heading
from oncotune.dashboard.widgets import show
from oncotune.dashboard.wording import why_no_score
from oncotune.data.sample import gather
from oncotune.errors import some
from oncotune.platform.study import Study
from oncotune.platform.trial import State

NAMED_CURVES, FAINT_CURVES, CAUSES = 5, 60, 5
STOPPED = "This search is not running, and did not finish. Run the same command again to resume it."


def draw_failures(study: Study) -> None:
    failed = [trial for trial in study.trials if trial.error and trial.finished]
    causes = gather(failed, lambda trial: str(trial.error).strip().rpartition("\n")[2])
    if failed:
        show(heading("Why trials failed"))
    for cause, trials in sorted(causes.items(), key=lambda pair: -len(pair[1]))[:CAUSES]:
        show(markup.note(f"Trial {some(trial.id for trial in trials)}: {cause}", "error"))
        if trials[-1].error != cause:
            st.expander(f"The whole error of trial {trials[-1].id}").html(
                markup.code(str(trials[-1].error))
            )


def draw(study: Study) -> None:
    show(*[markup.note(STOPPED, "warning")] * (study.state == "stopped"), sections.headline(study))
    if not (ranking := study.ranking()):
        show(markup.note(why_no_score(study)))
        return draw_failures(study)
    wide, narrow = st.columns([2, 1], gap="medium")
    with wide:
        show(*sections.score_against_time(study))
    with narrow:
        show(
            heading("Trials by state", "A pruned trial was stopped for trailing."),
            progress.states(study),
        )
    running = [trial for trial in ranking if trial.state is State.RUNNING]
    learners = [trial for trial in ranking if (trial.planned or 0) > 1] or ranking
    named = list(dict.fromkeys([*learners[:2], *running, *learners[:NAMED_CURVES]]))[:NAMED_CURVES]
    faint = [trial for trial in study.trials[-FAINT_CURVES:] if trial not in named]
    curves = heading(
        "Learning curves", "The leaders and running trials. Others are grey.", "validation"
    )
    lanes = heading("Workers", "Each bar is an epoch, or a finalist's rerun.")
    show([[curves, progress.curves(study, named, faint)], [lanes, progress.timeline(study)]])
    draw_failures(study)
    show(*sections.caveats(study))

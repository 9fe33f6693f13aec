"""Every study under the folder."""

import shlex

import streamlit as st

from oncotune.dashboard import markup, sections
from oncotune.dashboard.figures.progress import race
from oncotune.dashboard.shelf import Shelf
from oncotune.dashboard.widgets import choose_several, forget_selections, select, show
from oncotune.dashboard.wording import figure, named, searcher_of
from oncotune.data.findings import count
from oncotune.data.sample import gather
from oncotune.errors import UserError, clock
from oncotune.platform.study import Study

WIDTHS = 3.2, 1.2, 2.2, 1.7, 2.1, 1
MOST_LISTED = 20


def open_page(title: str, study: str, *others: str) -> None:
    select("study", study)
    forget_selections()
    select("versus", *others)
    st.switch_page(st.session_state.pages[title])


def share_done(study: Study) -> float:
    spent, left = sections.seconds_spent(study), sections.seconds_left(study)
    return 1 if study.state == "finished" else 0 if left is None else spent / (spent + left or 1)


def draw_row(name: str, study: Study | UserError) -> None:
    cells = st.container(border=True).columns(WIDTHS, vertical_alignment="center")
    if isinstance(study, UserError):
        cells[0].html(markup.fact(name, str(study)))
        cells[1].html(markup.badge("damaged"))
        return
    settings, leader = study.header["settings"], next(iter(study.ranking()), None)
    finished, (test, score, _) = (
        sum(t.finished for t in study.trials),
        sections.score_on_test(study),
    )
    cells[0].html(
        markup.fact(name, f"{settings['system'].replace(',', ', ')}; by {searcher_of(study)}")
    )
    cells[1].html(markup.badge(study.state if study.records else "starting"))
    cells[2].progress(
        float(share_done(study)), f"{count(finished, 'trial')} in {clock(study.seconds)}"
    )
    cells[3].html(markup.fact(score, test))
    cells[4].html(
        markup.fact(
            figure(leader.score if leader else None), f"Best validation {named(study.metric)}"
        )
    )
    if cells[5].button("Open", key=f"open {name}", width="stretch"):
        open_page("Live", name)


def draw(shelf: Shelf) -> None:
    show(markup.title("Studies", shelf.place.partition("?")[0]))
    opened = {name: shelf.attempt(name) for name in shelf.names()}
    if not opened:
        show(markup.note("There is no study here yet. Start one, and it will appear by itself."))
        out = shlex.quote(markup.printable(f"{shelf.place.rstrip('/')}/first"))
        st.code(f"oncotune demo --out {out}", "bash")
        return
    sound = {name: own for name, own in opened.items() if isinstance(own, Study)}
    newest = list(opened)
    everything = len(newest) > MOST_LISTED and st.toggle(f"Show all {len(newest)}")
    for name in newest if everything else newest[:MOST_LISTED]:
        draw_row(name, opened[name])
    scored = [name for name in newest if name in sound and sound[name].ranking()]
    alike = max(gather(scored, lambda name: sound[name].metric).values(), key=len, default=[])
    if len(scored) > 1:
        show(markup.heading("Compare studies", "The best score so far.", "validation"))
        picker, button = st.columns([4, 1], vertical_alignment="bottom")
        chosen = choose_several(picker.multiselect, "Studies", "compared", scored, alike[:7])
        if button.button("Compare results", width="stretch"):
            open_page("Results", *chosen)
        if len({sound[name].metric for name in chosen}) > 1:
            show(
                markup.note("These studies optimise different scores. Choose some that share one.")
            )
        else:
            show(race({name: sound[name] for name in chosen}))

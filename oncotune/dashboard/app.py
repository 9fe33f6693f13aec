"""What every page shares: the navigation, the choice of a study, and redrawing when it changes."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from oncotune.dashboard import markup, wording
from oncotune.dashboard.shelf import Shelf, shelf_of
from oncotune.dashboard.views import (
    cases,
    data,
    deploy,
    live,
    masks,
    results,
    search,
    studies,
    trials,
)
from oncotune.dashboard.widgets import choose, forget_selections, show
from oncotune.errors import UserError
from oncotune.platform.study import Study

LOOK_EVERY = 1
# Seconds. A running search is redrawn even with no new record, so that its clock moves.
QUICKEST_REDRAW, SLOWEST_REDRAW = 1.5, 15
ICON = Path(__file__).with_name("icon.svg")


def pages(shelf: Shelf, name: str) -> dict[str, tuple[str, Callable[[Study], None]]]:
    return {
        "Live": ("monitoring", live.draw),
        "Trials": ("table_rows", trials.draw),
        "Search": ("explore", search.draw),
        "Results": ("fact_check", partial(results.draw, shelf, name)),
        "Masks": ("layers", masks.draw),
        "Cases": ("image_search", cases.draw),
        "Data": ("database", data.draw),
        "Deploy": ("package_2", deploy.draw),
    }


def draw_study(shelf: Shelf, name: str, title: str, page: Callable[[Study], None]) -> None:
    if not name:
        return studies.draw(shelf)
    study = shelf.open(name)
    show(markup.title(title, name, study.state if study.records else "starting"))
    if not study.trials and title != "Data":
        return show(markup.note(wording.why_no_trials(study)))
    page(study)


def stamps(shelf: Shelf, watched: list[str] | None) -> list[object]:
    """Of the watched studies, or of all."""
    try:
        names = shelf.names()
    except UserError as error:
        return [str(error)]
    return [names, *(shelf.stamp(own) for own in names if watched is None or own in watched)]


@st.fragment(run_every=LOOK_EVERY)
def redraw_on_change(shelf: Shelf, watched: list[str] | None, drawn: list, began: float) -> None:
    age = time.monotonic() - began
    ticking = any(isinstance(own, tuple) and "running" in own for own in drawn)
    if age > QUICKEST_REDRAW and (
        stamps(shelf, watched) != drawn or (ticking and age > SLOWEST_REDRAW)
    ):
        st.rerun()


def draw(place: str) -> None:
    st.set_page_config("Oncotune", ICON, layout="wide")
    st.html(f"<style>{markup.STYLE}</style>")
    st.logo(ICON.with_name("logo.svg"), size="large")
    shelf, began, name, trouble = shelf_of(place), time.monotonic(), "", None
    try:
        if names := shelf.names():
            name = choose(st.sidebar.selectbox, "Study", "study", names, then=forget_selections)
    except UserError as error:
        trouble = error
    home = st.Page(
        partial(studies.draw, shelf),
        title="Studies",
        icon=":material/home:",
        default=True,
        url_path="studies",
    )
    others = {
        title: st.Page(
            partial(draw_study, shelf, name, title, page),
            title=title,
            icon=f":material/{icon}:",
            url_path=title.lower(),
        )
        for title, (icon, page) in pages(shelf, name).items()
    }
    st.session_state.pages = others
    current = st.navigation([home, *others.values()], expanded=True)
    watched = None if current.title in ("Studies", "Results") else [name]
    drawn = stamps(shelf, watched)
    try:
        if trouble:
            raise trouble
        current.run()
    except UserError as error:
        show(markup.heading("This cannot be shown"), markup.note(str(error), "error"))
    with st.sidebar:
        redraw_on_change(shelf, watched, drawn, began)

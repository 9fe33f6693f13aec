"""Controls whose values live in the page's address, and outlast redraws and changes of page."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from oncotune.dashboard.markup import printable
from oncotune.dashboard.sections import Block

CHART = {"displaylogo": False, "displayModeBar": "hover", "showSendToCloud": False}


def selections() -> dict[str, list[str]]:
    if "selections" not in st.session_state:
        st.session_state.selections = {key: st.query_params.get_all(key) for key in st.query_params}
    return st.session_state.selections


def select(key: str, *values: object) -> None:
    selections()[key] = [str(value) for value in values]


def forget_selections() -> None:
    """Trials and cases mean something else in another study."""
    st.session_state.selections = {"study": selections()["study"]}
    st.query_params.clear()


def choose_several[Option](
    widget: Callable[..., Any],
    label: str,
    key: str,
    options: Sequence[Option],
    default: Sequence[Option] = (),
    then: Callable[[], None] = lambda: None,
    one: bool = False,
    format_func: Callable[[Option], str] = str,
    **more: Any,
) -> list[Option]:
    """What is first shown stays chosen, even when the default moves on."""

    def changed() -> None:
        values = [st.session_state[key]] if one else st.session_state[key]
        # A label that changed while the browser's answer was under way comes back as mere text.
        if all(value in options for value in values):
            select(key, *values)
            then()

    known = {str(option): option for option in options}
    chosen = [known[text] for text in selections().get(key, []) if text in known] or list(default)
    select(key, *chosen)
    if st.query_params.get_all(key) != selections()[key]:
        st.query_params[key] = selections()[key]
    st.session_state[key] = chosen[0] if one else chosen
    widget(
        label,
        options,
        key=key,
        on_change=changed,
        format_func=lambda own: printable(format_func(own)),
        **more,
    )
    return chosen


def choose[Option](
    widget: Callable[..., Any],
    label: str,
    key: str,
    options: Sequence[Option],
    default: Option | None = None,
    **more: Any,
) -> Option:
    first = options[0] if default is None else default
    return choose_several(widget, label, key, options, [first], one=True, **more)[0]


def switch[Option](
    place: Any, label: str, key: str, options: Sequence[Option], **more: Any
) -> Option:
    return choose(place.radio, label, key, options, horizontal=True, **more)


def show(*blocks: Block) -> None:
    for block in blocks:
        if isinstance(block, str):
            st.html(block)
        elif isinstance(block, list):
            for column, own in zip(st.columns(len(block), gap="medium"), block, strict=True):
                with column:
                    show(*own)
        else:
            st.plotly_chart(block, config=CHART, key=f"chart {block.layout.meta}")

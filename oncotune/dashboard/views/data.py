"""The dataset, as the audit saw it."""

import streamlit as st

from oncotune.dashboard import galleries, markup, sections
from oncotune.dashboard.markup import Picture
from oncotune.dashboard.outcomes import is_tested, previews, split_of
from oncotune.dashboard.widgets import choose, show
from oncotune.data.findings import COPY_KINDS
from oncotune.platform.study import Study

SETS_A_PAGE, MOST_IN_A_SET = 6, 6


def set_pictures(study: Study, rows: list[int]) -> list[Picture]:
    samples = split_of(study)["samples"]
    found = previews(study, [r for r in rows if samples[r]["split"] != "test" or is_tested(study)])
    return [
        Picture(
            found[row],
            f"{samples[row]['label']}, in {samples[row]['split']}",
            samples[row]["image"],
        )
        for row in rows
        if row in found
    ]


def draw_copies(study: Study, findings: list[dict]) -> None:
    rows = {sample["image"]: row for row, sample in enumerate(split_of(study)["samples"])}
    sets = dict.fromkeys(
        tuple(rows[name] for name in names if name in rows)
        for own in findings
        for names in own["sets"]
    )
    if not sets:
        return
    hidden = "" if is_tested(study) else " Test images are hidden until a model is tested."
    show(markup.heading("Suspected copies", f"Sets whose labels disagree come first.{hidden}"))
    start = choose(
        st.columns(4)[0].selectbox,
        "Sets",
        "sets",
        range(0, len(sets), SETS_A_PAGE),
        format_func=lambda n: f"{n + 1} to {min(n + SETS_A_PAGE, len(sets))} of {len(sets)}",
    )
    columns = st.columns(2)
    for number, own in enumerate(list(sets)[start : start + SETS_A_PAGE]):
        pictures = set_pictures(study, list(own[:MOST_IN_A_SET]))
        shown = markup.gallery(pictures, 3) if pictures else markup.small("These are test images.")
        columns[number % 2].container(border=True).html(shown)


def draw(study: Study) -> None:
    if not study.records:
        return show(markup.note("The search is starting. Its data will appear here by itself."))
    findings = study.audit()["findings"]
    show(
        *sections.dataset(study),
        markup.heading("What the audit found", "" if findings else "Nothing."),
    )
    show(*(markup.note(own["message"], own["level"]) for own in findings))
    if study.header["settings"]["keep_cases"]:
        draw_copies(study, [own for own in findings if own["kind"] in COPY_KINDS])
    else:
        show(markup.note(galleries.NO_IMAGES))

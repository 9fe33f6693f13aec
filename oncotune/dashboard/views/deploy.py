"""The configuration, the bundle, and the commands that repeat them."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import streamlit as st

from oncotune.dashboard import markup, sections
from oncotune.dashboard.widgets import show
from oncotune.dashboard.wording import why_no_score
from oncotune.errors import UserError
from oncotune.platform.recipe import recipe_of, to_text
from oncotune.platform.study import Study, model_name


@st.cache_data(max_entries=1, show_spinner="Exporting, and checking the graph against torch")
def zipped_bundle(place: str, model: str) -> bytes:
    """Exporting needs torch, so another process does it. It may not download weights."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-Pm", "oncotune", "export", "--out", f"{scratch}/bundle", place]
        offline = os.environ | {"HF_HUB_OFFLINE": "1"}
        ended = subprocess.run(command, env=offline, capture_output=True, text=True)
        if ended.returncode:
            raise UserError(ended.stderr.strip())
        return Path(shutil.make_archive(f"{scratch}/bundle", "zip", scratch, "bundle")).read_bytes()


def draw_bundle(study: Study) -> None:
    wanted = study.place, model_name(study.model())
    if st.session_state.get("bundle") != wanted and not st.button("Make the bundle"):
        return
    try:
        content = zipped_bundle(*wanted)
    except UserError as error:
        return show(markup.note(str(error), "error"))
    st.session_state.bundle = wanted
    label = f"Download bundle.zip, {len(content) / 1e6:.0f} MB"
    st.download_button(label, lambda: content, "bundle.zip", "application/zip", type="primary")


def repeating(study: Study) -> tuple[str, str]:
    """The lines, and their language. A study stores no code, so one's own model needs Python."""
    place, all_data = markup.printable(study.place), study.header.get("all_data", False)
    if study.header["own_systems"]:
        own = "systems=[mine]"
        training = f"train('recipe.yaml', 'again', {own}{', all_data=True' * all_data})"
        calls = f"best({place!r}, out='recipe.yaml')", training, f"export('again', 'bundle', {own})"
        return "\n".join(f"oncotune.{call}" for call in calls), "python"
    training = f"train recipe.yaml --out again{' --all-data' * all_data}"
    commands = f"best {shlex.quote(place)} --out recipe.yaml", training, "export again --out bundle"
    return "\n".join(f"oncotune {command}" for command in commands), "bash"


def draw(study: Study) -> None:
    if not study.ranking():
        return show(markup.note(why_no_score(study)))
    show(sections.headline(study))
    left, right = st.columns(2, gap="large")
    with left:
        show(*sections.final_model(study))
    with right:
        show(markup.heading("Configuration", "All that is needed to train this model again."))
        buttons, recipe = st.container(horizontal=True), recipe_of(study, study.model())
        for name in "recipe.yaml", "recipe.json":
            buttons.download_button(f"Download {name}", to_text(recipe, Path(name)), name)
        show(markup.heading("Bundle", "The weights, a model card and, for a neural model, ONNX."))
        draw_bundle(study)
        show(
            markup.heading(
                "Repeat the result", "The second line trains it again, without a search."
            )
        )
        st.code(*repeating(study), wrap_lines=True)
    show(*sections.caveats(study))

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
                "Repeat the result", "The second command trains it again, without a search."
            )
        )
        place = shlex.quote(markup.printable(study.place))
        commands = (
            f"best {place} --out recipe.yaml",
            "train recipe.yaml --out again",
            "export again --out bundle",
        )
        st.code("\n".join(f"oncotune {command}" for command in commands), "bash", wrap_lines=True)
    show(*sections.caveats(study))

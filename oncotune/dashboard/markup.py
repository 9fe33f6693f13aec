"""Pieces of HTML. Each escapes what it is given, so users' text stays text."""

import base64
import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from oncotune.dashboard.palette import TONES

STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


class Picture(NamedTuple):
    image: Image.Image
    caption: str
    detail: str = ""


def printable(text: object) -> str:
    """A file's name may hold bytes that are not text."""
    return str(text).encode(errors="backslashreplace").decode()


def escape(text: object) -> str:
    return html.escape(printable(text))


def badge(kind: str) -> str:
    tone = TONES.get(kind, TONES["info"])
    return f'<span class="ot-badge" style="--tone:{tone}">{escape(kind)}</span>'


def title(text: str, name: str = "", state: str = "") -> str:
    about = f'<span class="name">{escape(name)}</span>{badge(state) if state else ""}'
    return f'<div class="ot-title"><h1>{escape(text)}</h1>{about}</div>'


def heading(text: str, detail: str = "", split: str = "") -> str:
    """`split` says where the scores or images under it come from."""
    top = f"<h2>{escape(text)} {badge(split) if split else ''}</h2>"
    return f'<div class="ot-heading">{top}<p>{escape(detail)}</p></div>'


def lead(text: str) -> str:
    return f'<p class="ot-lead">{escape(text)}</p>'


def fact(value: object, detail: str) -> str:
    return f'<div class="ot-fact"><b>{escape(value)}</b>{small(detail)}</div>'


def small(text: str) -> str:
    return f'<p class="ot-small">{escape(text)}</p>'


def note(text: str, level: str = "info") -> str:
    return f'<div class="ot-note" style="--tone:{TONES.get(level, "")}">{escape(text)}</div>'


def code(text: str) -> str:
    return f'<pre class="ot-code">{escape(text)}</pre>'


def tiles(*facts: tuple[str, object, str]) -> str:
    """Each is what it is, its value, and a detail."""
    tile = "<div><span>{}</span><b>{}</b><span>{}</span></div>"
    return f'<div class="ot-tiles">{"".join(tile.format(*map(escape, own)) for own in facts)}</div>'


def table(top: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """An interval goes under its score."""

    def cell(value: object) -> str:
        return re.sub(r" \(([-+\d.]+ to [-+\d.]+)\)$", r"<small>\1</small>", escape(value))

    head = "".join(f"<th>{escape(own)}</th>" for own in top)
    body = "".join(f"<tr>{''.join(f'<td>{cell(own)}</td>' for own in row)}</tr>" for row in rows)
    return f'<div class="ot-table"><table><tr>{head}</tr>{body}</table></div>'


def legend(tones: Mapping[str, str]) -> str:
    keys = (
        f'<span><i style="--tone:{tone}"></i>{escape(own)}</span>' for own, tone in tones.items()
    )
    return f'<div class="ot-legend">{"".join(keys)}</div>'


def gallery(pictures: Sequence[Picture], across: int) -> str:
    def figure(picture: Picture) -> str:
        picture.image.save(content := io.BytesIO(), "JPEG", quality=90, subsampling=0)
        source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
        caption, detail = escape(picture.caption), escape(picture.detail)
        return (
            f'<figure><img src="{source}" alt="{caption}">'
            f"<figcaption>{caption}<span>{detail}</span></figcaption></figure>"
        )

    shapes = sorted(own.image.width / own.image.height for own in pictures) or [1]
    style = f"--across:{across};--shape:{max(shapes[len(shapes) // 2], 0.7):.3f}"
    return f'<div class="ot-gallery" style="{style}">{"".join(map(figure, pictures))}</div>'

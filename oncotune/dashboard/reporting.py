"""One self-contained page about studies, from the dashboard's own figures."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

from plotly.offline import get_plotlyjs

from oncotune.dashboard import galleries, markup, sections
from oncotune.dashboard.figures import parameters, progress
from oncotune.dashboard.frames import importances, trial_frame
from oncotune.dashboard.outcomes import is_tested, kept_trials, on_test, on_validation, segments
from oncotune.dashboard.painting import OUTLINES
from oncotune.dashboard.sections import Block
from oncotune.dashboard.wording import why_no_score
from oncotune.data.outputs import refuse_foreign, write_own
from oncotune.data.sample import gather
from oncotune.errors import UserError
from oncotune.platform.study import EXPLAINED, Location, Study, load_study

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data: blob:;
 script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'">
<title>Oncotune report</title>
<style>{style}
body {{ font: 15px/1.45 system-ui, sans-serif; color: #22262e; background: #fff; }}
main {{ max-width: 1100px; margin: 2rem auto; padding: 0 1rem; }}
main, .column {{ display: flex; flex-direction: column; gap: .9rem; min-width: 0; }}
.columns {{ display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 1.5rem; }}
.ot-title {{ margin-top: 1.5rem; }}
</style><script>{plotly}</script><main>{body}</main>
<script>dispatchEvent(new Event("resize"))</script></html>
"""


def to_html(blocks: Iterable[Block]) -> str:
    def one(block: Block) -> str:
        if isinstance(block, list):
            columns = "".join(f'<div class="column">{to_html(own)}</div>' for own in block)
            return f'<div class="columns">{columns}</div>'
        if isinstance(block, str):
            return block
        config = {"displayModeBar": False}
        return block.to_html(config, include_plotlyjs=False, full_html=False, default_height="auto")

    return "\n".join(map(one, blocks))


def study_blocks(study: Study, images: bool) -> Iterator[Block]:
    """Without `images` they name no image or patient, so the audit's findings are only counted."""
    yield markup.title(study.folder.name, state=study.state)
    yield sections.headline(study)
    yield from sections.caveats(study)
    if not study.ranking():
        yield markup.note(why_no_score(study))
        return
    yield from sections.final_model(study)
    leaders = (on_validation(study, trial) for trial in kept_trials(study))
    if outcomes := on_test(study) if is_tested(study) else next(leaders, None):
        yield from sections.diagnostics(outcomes)
    scored, score = trial_frame(study).dropna(subset=["score"]), progress.score_axis(study)
    yield from sections.score_against_time(study)
    cost = parameters.trade_off(scored, "latency (ms)", score)
    top = markup.heading("Score against cost", "For one image.", "validation")
    yield [sections.what_matters(importances(scored)), [top, cost]]
    yield markup.heading("Data")
    yield from sections.dataset(study)
    levels = Counter(finding["level"] for finding in study.audit()["findings"])
    yield markup.small(
        f"Warnings from the audit: {levels['warning']}. `oncotune check` lists them."
    )
    if images and outcomes and study.header["settings"]["keep_cases"]:
        worst, draw = (
            outcomes.order[:EXPLAINED],
            galleries.outlined if segments(study) else galleries.mistakes,
        )
        yield markup.heading("The worst cases", split=outcomes.split)
        yield markup.legend(OUTLINES if segments(study) else {})
        yield markup.gallery(draw(outcomes, worst), 4)


def report(*studies: Location, out: Location, images: bool = False) -> Path:
    """Write an HTML file that needs no network. `images` adds the worst cases, with their names."""
    file = Path(out).expanduser().absolute()
    if file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is a web page. End {file} with .html.")
    opened = list({study.place: study for study in map(load_study, studies)}.values())
    if not opened:
        raise UserError("Give one or more studies.")
    refuse_foreign(file, None, "report", "--out")
    purpose = f"Written on {date.today()}. For research only: this is not a medical device."
    blocks: list[Block] = [markup.title("Oncotune report"), markup.small(purpose)]
    for same_task in gather(filter(is_tested, opened), segments).values():
        blocks += sections.score_tables(same_task, paired=True)
    blocks += [block for study in opened for block in study_blocks(study, images)]
    page = PAGE.format(style=markup.STYLE, plotly=get_plotlyjs(), body=to_html(blocks))
    write_own(file, page.encode(), "report")
    return file

"""The audit: list a dataset, read it, group it, split it, and say what is wrong with it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from oncotune.data import checks, groups, splits
from oncotune.data.findings import Finding, Level, bullets, count, option
from oncotune.data.layouts import list_dataset, open_source
from oncotune.data.layouts.listing import Source
from oncotune.data.rows import to_samples
from oncotune.data.sample import UNLABELLED, Sample, Split, by_group
from oncotune.data.settings import DROP, Data, TaskName
from oncotune.data.survey import Progress, Survey, survey_files
from oncotune.errors import UserError, some

FORMAT = 1
MOST_THREADS = 8
"""Each may hold one mammogram at full size."""


@dataclass(frozen=True)
class Inventory:
    """A dataset as it is listed, before any image is read."""

    data: Data
    source: Source
    layout: str
    tables: Sequence[Path]
    samples: Sequence[Sample]
    findings: Sequence[Finding]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples}))

    @property
    def segments(self) -> bool:
        """With no task given, a dataset that has masks and no classes is for segmenting."""
        if self.source.task:
            return self.source.task == "segment"
        return self.classes == (UNLABELLED,) and any(sample.masks for sample in self.samples)


@dataclass(frozen=True)
class Audit:
    inventory: Inventory
    samples: Sequence[Sample]
    """The readable ones, each with its group and split."""
    survey: Survey
    findings: Sequence[Finding]
    caveats: Sequence[str]
    """What must be said beside every score from this split."""
    fingerprint: str
    """Changes with any pixel, label, stated patient or given split, not when the dataset moves."""

    @property
    def leaks(self) -> bool:
        return splits.LEAK_CAVEAT in self.caveats

    def refuse_errors(self) -> None:
        if errors := [f.message for f in self.findings if f.level is Level.ERROR]:
            raise UserError(some(errors, most=8, separator="\n"))

    def summary(self) -> dict[str, Any]:
        samples = self.samples
        scans = [self.survey.scans[sample.image] for sample in samples]
        sizes = sorted((scan[:2] for scan in scans), key=lambda size: (size[0] * size[1], size))
        return {
            "format": FORMAT,
            "layout": self.inventory.layout,
            "images": len(samples),
            "classes": tally(sample.label for sample in samples),
            "groups": len(by_group(samples)),
            "largest_group": max(map(len, by_group(samples).values())),
            "patient_ids": all(sample.has_patient for sample in samples),
            "leaks": self.leaks,
            "masks": sum(len(sample.masks) for sample in samples),
            "splits": {
                str(part): tally(s.label for s in samples if s.split == part) for part in Split
            },
            "sizes": {"smallest": sizes[0], "median": sizes[len(sizes) // 2], "largest": sizes[-1]},
            "formats": tally(scan.format for scan in scans),
            "caveats": self.caveats,
            "findings": [asdict(finding) for finding in self.findings],
        }


def tally(values: Iterator[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))


def take_inventory(data: Data, task: TaskName | None = None) -> Inventory:
    source = open_source(data, task)
    listing = list_dataset(source)
    samples, findings = to_samples(listing, data)
    findings = [*listing.findings, *findings]
    return Inventory(data, source, listing.layout, listing.tables, samples, findings)


def check_unreadable(inventory: Inventory, survey: Survey) -> Iterator[Finding]:
    faults = {s.name: survey.faults[s.image] for s in inventory.samples if s.image in survey.faults}
    if not faults:
        return
    lines = (f"{name}: {reason}" for name, reason in faults.items())
    cause = f"Cannot read {count(len(faults), 'image')} in {inventory.source.tree.root}:"
    cause += bullets(lines, 10)
    if len(faults) == len(inventory.samples):
        elsewhere = f" If they are in another folder, add {option('root', 'FOLDER')}."
        raise UserError(f"{cause}Repair or replace them.{elsewhere * bool(inventory.tables)}")
    if inventory.data.unreadable == "skip":
        yield Finding(Level.WARNING, "unreadable", f"{cause}They are left out.", list(faults))
    else:
        fix = f"Repair or replace them, or leave them out with {option('unreadable', 'skip')}."
        yield Finding(Level.ERROR, "unreadable", cause + fix, list(faults))


def check_task(inventory: Inventory, samples: Sequence[Sample]) -> Iterator[Finding]:
    """Whether the task can be trained and scored at all."""
    labels = {sample.label for sample in samples}
    if inventory.segments and not any(sample.masks for sample in samples):
        message = (
            "Segmenting needs masks, and there are none. Put scan_mask.png beside each scan.png, "
            f"or name a table's column with {option('columns.mask', 'HEADING')}."
        )
        yield Finding(Level.ERROR, "masks", message)
    if not inventory.segments and (len(labels) < 2 or UNLABELLED in labels):
        names = [sample.name for sample in samples if sample.label == UNLABELLED]
        message = f"There is no class for {some(names, 3)}" if names else "There is only one class"
        message += ". Sort the images into two or more class folders, or label them in a table."
        if len(labels) > 2:
            message += f" Or leave these out, with {option(f'labels.{UNLABELLED}', DROP)}."
        yield Finding(Level.ERROR, "classes", message, names)
    else:
        usable = inventory.segments and len({sample.split for sample in samples}) == len(Split)
        yield from splits.small_classes(samples, Level.WARNING if usable else Level.ERROR)


def run_audit(
    inventory: Inventory,
    *,
    seed: int = 0,
    side: int | None = None,
    threads: int = 1,
    progress: Progress = lambda done, total: None,
) -> Audit:
    """With a `side`, the survey also holds each image at that size, ready for training."""
    threads = min(threads, MOST_THREADS)
    images = [sample.image for sample in inventory.samples]
    masks = dict.fromkeys(mask for sample in inventory.samples for mask in sample.masks)
    survey = survey_files(images, masks, side, threads, progress)
    findings = list(check_unreadable(inventory, survey))
    listed = [sample for sample in inventory.samples if sample.image not in survey.faults]
    facts = [(survey.scans[s.image].digest, s.label, s.group, str(s.split)) for s in listed]

    links = groups.copy_links(listed, survey, threads)
    samples = groups.join_groups(listed, survey, links)
    together = groups.components(len(samples), links)
    copies = [[samples[item] for item in items] for items in together if len(items) > 1]
    pinned = {same[0].group for same in groups.conflicting(copies)}
    samples, split_findings = splits.split_samples(samples, seed, inventory.data.leaks, pinned)

    caveats = [splits.LEAK_CAVEAT] if splits.crossing(samples) else []
    if caveat := groups.patient_caveat(samples):
        caveats.append(caveat)
        fix = "If you know the patients, list them in a table's patient column."
        findings.append(Finding(Level.WARNING, "no_patients", f"{caveat} {fix}"))
    shortcuts = list(checks.check_shortcuts(samples, survey))
    caveats += [finding.message for finding in shortcuts]
    mask_level = Level.ERROR if inventory.segments else Level.WARNING
    findings += [
        *split_findings,
        *check_task(inventory, samples),
        *groups.report_copies(copies),
        *checks.check_masks(samples, survey, inventory.source.tree.name, mask_level),
        *checks.check_lesions(samples, survey),
        *(checks.check_unmarked(samples) if inventory.segments else ()),
        *checks.check_blanks(samples, survey),
        *checks.check_balance(samples),
        *shortcuts,
        *inventory.findings,
    ]
    findings.sort(key=lambda finding: list(Level).index(finding.level))
    fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    return Audit(inventory, samples, survey, findings, caveats, fingerprint)

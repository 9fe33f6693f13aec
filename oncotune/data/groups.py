"""Groups: images joined by a patient's id, or by being copies of one scan."""

import hashlib
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from oncotune.data import memo
from oncotune.data.copies import find_copies
from oncotune.data.findings import Finding, Level, about_sets, bullets, count
from oncotune.data.sample import NO_PATIENT, Sample, gather
from oncotune.data.survey import Survey
from oncotune.errors import some

Link = tuple[int, int]
PLACEHOLDER = re.compile(r"anon(ymous|ymi[sz]ed)?|unknown|removed|none|n/?a|no ?id|x*", re.I)
ONLY_COPIES = (
    "only copies were kept apart: other scans of one patient may be on both sides of the split, "
    "which would flatter the scores."
)


def components(size: int, links: Iterable[Link]) -> list[list[int]]:
    parents = list(range(size))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = item = parents[parents[item]]
        return item

    for one, other in links:
        parents[root(one)] = root(other)
    return list(gather(range(size), root).values())


def sharing(keys: Iterable[Hashable]) -> Iterator[Link]:
    """Links the items that have the same key, unless it is empty."""
    first: dict[Hashable, int] = {}
    return ((item, first.setdefault(key, item)) for item, key in enumerate(keys) if key)


def copy_links(samples: Sequence[Sample], survey: Survey, threads: int) -> list[Link]:
    digests = [survey.scans[sample.image].digest for sample in samples]
    # In order of content, so that neither names nor the order of files can change the result.
    holders = dict(sorted((digest, item) for item, digest in enumerate(digests)))
    items = list(holders.values())
    key = f"copies {hashlib.sha256(''.join(holders).encode()).hexdigest()}"
    if stored := memo.recall(key):
        pairs = stored["pairs"]
    else:
        thumbnails = [survey.thumbnails[samples[item].image] for item in items]
        pairs = find_copies(thumbnails, threads)
        memo.remember(key, pairs=pairs)
    return [*sharing(digests), *((items[one], items[other]) for one, other in pairs.tolist())]


def real_ids(ids: Sequence[str]) -> list[str]:
    """Anonymisers leave a placeholder in DICOM files, or one id for everybody."""
    if len(set(ids)) == 1:
        return [""] * len(ids)
    return ["" if PLACEHOLDER.fullmatch(value) else value for value in ids]


def join_groups(samples: Sequence[Sample], survey: Survey, copies: Iterable[Link]) -> list[Sample]:
    """Give every sample a group, named after its patient if one is known."""
    scans = [survey.scans[sample.image] for sample in samples]
    patients = real_ids([scan.patient for scan in scans])
    # An exam's id stands in only for a missing patient's.
    exams = real_ids([scan.exam for scan in scans])
    exams = ["" if patients[n] or samples[n].group else exam for n, exam in enumerate(exams)]
    stated = [sample.group for sample in samples]
    grouped = list(samples)
    for items in components(
        len(samples), [*copies, *sharing(stated), *sharing(patients), *sharing(exams)]
    ):
        name = (
            min((str(stated[item]) for item in items if samples[item].has_patient), default="")
            or min((patients[item] for item in items if patients[item]), default="")
            or NO_PATIENT + min(scans[item].digest for item in items)
        )
        for item in items:
            grouped[item] = replace(samples[item], group=name)
    return grouped


def conflicting(copies: Iterable[Sequence[Sample]]) -> list[Sequence[Sample]]:
    return [same for same in copies if len({sample.label for sample in same}) > 1]


def report_copies(copies: Sequence[Sequence[Sample]]) -> Iterator[Finding]:
    def names(sets: Iterable[Sequence[Sample]]) -> list[list[str]]:
        return [[sample.name for sample in same] for same in sets]

    if conflicts := conflicting(copies):
        lines = (some(f"{s.name} is {s.label}" for s in same) for same in conflicts)
        message = (
            f"Copies of {count(len(conflicts), 'scan')} have conflicting labels:{bullets(lines)}"
            "A split that Oncotune makes keeps them in training. Correct the labels if you can."
        )
        yield about_sets(Level.WARNING, "conflicts", message, names(conflicts))
    if copies:
        message = (
            f"{sum(map(len, copies)):,} images are exact or near copies of "
            f"{count(len(copies), 'scan')}:{bullets(map(some, names(copies)), 3)}"
            "The copies of a scan share a group, so they need not be removed."
        )
        yield about_sets(Level.INFO, "copies", message, names(copies))


def patient_caveat(samples: Sequence[Sample]) -> str | None:
    unknown = sum(not sample.has_patient for sample in samples)
    if unknown == len(samples):
        return f"There are no patient ids, so {ONLY_COPIES}"
    return f"For {count(unknown, 'image')} with no patient id, {ONLY_COPIES}" if unknown else None

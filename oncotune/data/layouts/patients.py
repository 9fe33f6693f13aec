"""Patients that no table states: from a public set's file names, other names, or folders."""

import re
from collections.abc import Sequence
from dataclasses import replace

from oncotune.data.findings import Finding, Level, count, option
from oncotune.data.layouts import breakhis, bus_bra, cbis_ddsm, inbreast, mias, mini_ddsm
from oncotune.data.layouts.folders import MOST_CLASSES
from oncotune.data.layouts.listing import Listing
from oncotune.data.sample import Sample, gather
from oncotune.data.settings import DECLINED
from oncotune.errors import UserError, some

NAMINGS = (mias, inbreast, cbis_ddsm, bus_bra, mini_ddsm, breakhis)
PATIENT_IN_NAME = re.compile(r"(?<![a-z])(?:patient|subject)[ _-]?(?:id)?[ _-]?\d+", re.IGNORECASE)
DECLINE = option("columns.group", DECLINED)


def published(sample: Sample) -> str | None:
    """A public set's file names give its patients away, however it has been rearranged since."""
    return next(filter(None, (naming.patient(sample.image.stem) for naming in NAMINGS)), None)


def spelt_out(name: str) -> str | None:
    return found[0] if (found := PATIENT_IN_NAME.search(name)) else None


def patient_folders(samples: Sequence[Sample]) -> list[str]:
    """Of the samples that have nothing better. One folder that they all share only wraps them."""
    folders = sorted({sample.group for sample in samples if sample.group})
    classes = gather(samples, lambda sample: sample.label).values()
    alike = len(classes) > 1 and all({s.group for s in own} == set(folders) for own in classes)
    if alike and 1 < len(folders) <= MOST_CLASSES:
        raise UserError(
            f"Every class has the same folders ({some(folders)}), which may be views or sites. "
            f"List each image's patient in a table, or pass over these folders with {DECLINE}."
        )
    return [] if alike and len(folders) == 1 else folders


def with_patients(listing: Listing, declined: bool) -> tuple[list[Sample], list[Finding]]:
    def named(sample: Sample) -> str | None:
        return published(sample) or (None if declined else spelt_out(sample.image.stem))

    def patient(sample: Sample) -> str | None:
        if listing.patient_folders:
            found = named(sample) or (sample.group if folders else None)
        else:
            found = (sample.group if listing.tables else None) or published(sample) or sample.group
        return found or (None if declined else spelt_out(sample.name))

    asked = listing.patient_folders and not declined
    folders = patient_folders([own for own in listing.samples if asked and not named(own)])
    message = (
        f"Took {count(len(folders), 'folder')} ({some(folders, 3)}) for patients. "
        f"If they are not, add {DECLINE}."
    )
    findings = [Finding(Level.INFO, "patient_folders", message)] if folders else []
    return [replace(own, group=patient(own)) for own in listing.samples], findings

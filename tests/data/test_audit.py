import csv
import shutil
import stat

import numpy as np
import pytest
from PIL import Image

from oncotune.data import memo, survey
from oncotune.data.dataset import to_dataset
from oncotune.data.images import decode, plain, to_square
from oncotune.data.manifest import write_manifest
from oncotune.data.sample import Split
from oncotune.errors import UserError
from tests.data.making import (
    audited,
    blob,
    class_folders,
    column,
    found,
    save,
    save_dicom,
    scan,
    write_table,
)


@pytest.fixture
def root(tmp_path):
    return class_folders(tmp_path / "data")


@pytest.fixture
def decoded(monkeypatch):
    names, decode = [], survey.decode
    monkeypatch.setattr(survey, "decode", lambda path: names.append(path.name) or decode(path))
    return names


def test_clean_folders_lack_only_patients(root):
    audit = audited(root)
    assert [finding.kind for finding in audit.findings] == ["no_patients"]
    assert "only copies were kept apart" in audit.caveats[0]
    assert audit.summary()["splits"][Split.TEST] == {"benign": 1, "malignant": 1}


@pytest.mark.parametrize("seed", range(4))
def test_copies_under_two_labels_are_one_group_in_training(root, seed):
    original = Image.fromarray(scan("copied", 200))
    save(root / "benign" / "whole.png", original)
    save(root / "benign" / "small.jpg", original.resize((90, 70)))
    save(root / "malignant" / "cut.png", original.crop((20, 10, 190, 170)))
    audit = audited(root, seed=seed)
    [conflict] = found(audit, "conflicts")
    assert conflict.files == ["benign/small.jpg", "benign/whole.png", "malignant/cut.png"]
    assert {column(audit, "split")[name] for name in conflict.files} == {Split.TRAIN}
    assert audit.summary()["groups"] == 11


def test_a_copy_joins_two_patients_and_two_diagnoses_are_no_conflict(root):
    shutil.copy(root / "benign" / "b0.png", root / "benign" / "b1.png")
    rows = [[f"{label}{n}", label, f"p{n}"] for label in "bm" for n in range(5)]
    audit = audited(write_table(root / "t.csv", [["image", "label", "patient"], *rows]))
    assert set(column(audit, "group").values()) == {"p0", "p2", "p3", "p4"}
    assert not found(audit, "conflicts")
    assert not audit.caveats


def test_split_folders_that_share_a_patient_are_refused(tmp_path):
    for part, first in (("train", 0), ("test", 4)):
        for label in ("benign", "malignant"):
            for number in range(first, first + 5):
                save_dicom(tmp_path / part / label / str(number), PatientID=f"00{number}")
    with pytest.raises(UserError, match="patient 004: train/benign/4"):
        audited(tmp_path).refuse_errors()
    moved, kept = (audited(tmp_path, leaks=policy) for policy in ("move", "keep"))
    moved.refuse_errors()
    kept.refuse_errors()
    assert column(moved, "split")["test/benign/4"] != Split.TEST
    assert (moved.caveats, moved.summary()["leaks"]) == ([], False)
    assert "The split leaks" in kept.caveats[0]


def test_a_placeholder_is_no_patient_but_an_exam_is_a_group(tmp_path):
    for number in range(12):
        tags = {"PatientID": "Anonymous", "StudyInstanceUID": f"1.2.{number // 2}"}
        save_dicom(tmp_path / "ab"[number % 2] / str(number), **tags)
    summary = audited(tmp_path).summary()
    assert (summary["groups"], summary["patient_ids"]) == (6, False)


def test_the_split_does_not_depend_on_names(root):
    before = {sample.group: sample.split for sample in audited(root).samples}
    (root / "benign" / "b0.png").rename(root / "benign" / "z.png")
    assert {sample.group: sample.split for sample in audited(root).samples} == before


def test_unreadable_files_stop_a_search_until_skipped(root):
    (root / "benign" / "torn.png").write_bytes((root / "benign" / "b0.png").read_bytes()[:200])
    with pytest.raises(UserError, match=r"(?s)benign/torn\.png: .*data\.unreadable=skip"):
        audited(root).refuse_errors()
    audit = audited(root, unreadable="skip")
    audit.refuse_errors()
    assert (len(audit.samples), found(audit, "unreadable")[0].files) == (10, ["benign/torn.png"])


def test_mask_faults_are_listed_and_stop_only_segmentation(root):
    masks = [blob(side=32), scan(0), 255 - blob(), 0 * blob(), blob()]
    for number, mask in enumerate(masks):
        save(root / "benign" / f"b{number}_mask.png", mask)
    (root / "benign" / "b4_mask_1.png").write_text("torn")
    audit = audited(root, "classify")
    audit.refuse_errors()
    assert [finding.files for finding in found(audit, "masks")] == [
        *([f"benign/{name}.png"] for name in ("b0_mask", "b1_mask", "b2_mask", "b4_mask_1", "b3"))
    ]
    with pytest.raises(UserError, match=r"b0_mask\.png: 32 x 32, for 64 x 64"):
        audited(root, "segment").refuse_errors()


@pytest.mark.parametrize(("inverted", "level"), [(1, "warning"), (4, "error")])
def test_masks_that_are_mostly_inverted_stop_segmentation(root, inverted, level):
    for number in range(5):
        save(root / "benign" / f"b{number}_mask.png", 255 - blob() if number < inverted else blob())
    first = next(f for f in found(audited(root, "segment"), "masks") if "nearly the" in f.message)
    assert first.level == level


def test_imbalance_and_blank_images_are_reported(root):
    class_folders(root, 15, ["benign"])
    save(root / "benign" / "white.png", np.full((64, 64), 255, np.uint8))
    audit = audited(root)
    assert "16 'benign' to 5 'malignant'" in found(audit, "imbalance")[0].message
    assert found(audit, "blank")[0].files == ["benign/white.png"]


@pytest.mark.parametrize(
    ("larger", "suffix", "told"), [(0, "png", []), (50, "png", ["size"]), (0, "jpg", ["format"])]
)
def test_size_or_format_that_gives_the_class_away_is_reported(tmp_path, larger, suffix, told):
    sides = np.random.default_rng(0).integers(50, 90, (20, 2))
    for number, (one, other) in enumerate(sides):
        save(tmp_path / "a" / f"{number}.png", scan(number, one))
        save(tmp_path / "b" / f"{number}.{suffix}", scan(-1 - number, other + larger))
    assert [finding.message.split()[1] for finding in found(audited(tmp_path), "shortcut")] == told


def test_only_changed_files_are_read_again(root, decoded, own_cache):
    first = audited(root)
    decoded.clear()
    assert audited(root).summary() == first.summary()
    assert decoded == []
    shutil.copy(root / "benign" / "b0.png", root / "benign" / "b1.png")
    changed = audited(root)
    assert decoded == ["b1.png"]
    assert (changed.summary()["groups"], changed.fingerprint == first.fingerprint) == (9, False)
    assert stat.S_IMODE((own_cache / "oncotune" / "audits").stat().st_mode) == 0o700


def test_a_damaged_or_overfull_cache_changes_nothing(root, own_cache, monkeypatch):
    first = audited(root).summary()
    for file in own_cache.rglob("*.npz"):
        file.write_bytes(file.read_bytes()[:50])
    monkeypatch.setattr(memo, "MOST_BYTES", 1000)
    assert audited(root).summary() == first
    assert sum(file.stat().st_size for file in own_cache.rglob("*.npz")) <= 1000


def test_training_pixels_come_from_the_audits_one_decoding(root, decoded):
    save(root / "benign" / "colour.png", np.stack([scan(n) for n in range(3)], -1))
    dataset = to_dataset(audited(root, side=20))
    assert len(decoded) == len(set(decoded)) == 11
    for split in Split:
        for sample, pixels in zip(dataset.part(split), dataset.pixels[split], strict=True):
            assert pixels.shape == (20, 20, 3)
            assert (pixels == to_square(plain(decode(sample.image).image), 20)).all()


def test_a_manifest_reads_back_as_the_same_dataset_and_holds_no_formulas(root, tmp_path):
    class_folders(root, classes=["=1+1"])
    for name in ("b0_mask", "b0_mask_1"):
        save(root / "benign" / f"{name}.png", blob())
    audit, file = audited(root), tmp_path / "out" / "manifest.csv"
    write_manifest(audit, file)
    rows = list(csv.reader(file.read_text().splitlines()))
    assert rows[0] == ["image", "label", "mask", "group", "split"]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    again = audited(file, seed=7)
    for field in ("image", "label", "masks", "group", "split"):
        assert list(column(again, field).values()) == list(column(audit, field).values())
    assert again.caveats == audit.caveats


def test_only_an_unedited_manifest_of_ours_is_replaced(root, tmp_path):
    file = tmp_path / "manifest.csv"
    write_manifest(audited(root), file)
    first = file.read_text()
    write_manifest(audited(root, seed=1), file)
    assert file.read_text() != first
    with pytest.raises(UserError, match="is the table being read"):
        write_manifest(audited(file, labels={"benign": "b"}), file)
    file.write_text(first + "\n")
    with pytest.raises(UserError, match="exists"):
        write_manifest(audited(root), file)
    assert file.read_text() == first + "\n"

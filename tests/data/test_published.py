"""Stand-ins for the public sets, in the layouts that their publishers use."""

import numpy as np
import pytest

from oncotune.data import read_image
from oncotune.data.sample import Split
from oncotune.errors import UserError
from tests.data.making import (
    audited,
    blob,
    column,
    found,
    listed,
    save,
    save_dicom,
    scan,
    write_table,
)


def facts(inventory):
    return [(s.image.name, s.label, s.group, [m.name for m in s.masks]) for s in inventory.samples]


def test_mias_counts_each_film_once_and_pairs_the_breasts(tmp_path):
    for number in range(1, 5):
        save(tmp_path / f"mdb{number:03}.pgm")
    (tmp_path / "Info.txt").write_text(
        "1st column: reference number, such as mdb001.\r\n\r\nmdb001 G CIRC B 1 2 3\r\n"
        "mdb002 D NORM \r\nmdb003 F MISC M 1 2 3\r\nmdb003 F MISC B 4 5 6\r\n"
        "mdb004 D CALC M *NOTE 3*"
    )
    assert facts(listed(tmp_path)) == [
        ("mdb001.pgm", "benign", "mias-001", []),
        ("mdb002.pgm", "normal", "mias-001", []),
        ("mdb003.pgm", "malignant", "mias-002", []),
        ("mdb004.pgm", "malignant", "mias-002", []),
    ]
    assert len(listed(tmp_path, labels=["benign", "malignant"]).samples) == 3


def test_a_rearranged_public_set_keeps_its_patients(tmp_path):
    save(tmp_path / "train" / "benign" / "mdb001.png")
    save(tmp_path / "test" / "normal" / "mdb002.png")
    assert "patient mias-001" in found(audited(tmp_path), "leaks")[0].message


def test_inbreast_takes_patients_from_names_and_classes_from_bi_rads(tmp_path):
    grades = {"11": "1", "12": "3", "13": "4a", "14": "6"}
    for number in grades:
        patient = ("a" if number < "13" else "b") * 16
        save_dicom(tmp_path / "AllDICOMs" / f"{number}_{patient}_MG_R_CC_ANON.dcm")
    rows = [["removed", number, "2", grade] for number, grade in grades.items()]
    headings = ["Patient ID", "File Name", "ACR", "Bi-Rads"]
    table = write_table(tmp_path / "INbreast.csv", [headings, *rows], delimiter=";")
    assert [(label, group[0]) for _, label, group, _ in facts(listed(table))] == [
        *(("normal", "a"), ("benign", "a"), ("malignant", "b"), ("malignant", "b"))
    ]
    remapped = listed(tmp_path, labels={"4a": "benign", "normal": "drop"})
    assert list(column(remapped, "label").values()) == ["benign", "benign", "malignant"]


def test_bus_bra(tmp_path):
    rows = [["bus_0001-l", "1", "malignant", "4"], ["bus_0001-r", "1", "malignant", "5"]]
    for name, *_ in rows:
        save(tmp_path / "BUSBRA" / "Images" / f"{name}.png")
        save(tmp_path / "BUSBRA" / "Masks" / f"mask{name[3:]}.png", blob())
    write_table(
        tmp_path / "BUSBRA" / "bus_data.csv", [["ID", "Case", "Pathology", "BIRADS"], *rows]
    )
    write_table(tmp_path / "BUSBRA" / "5-fold-cv.csv", [["ID", "Pathology", "kFold"]])
    assert facts(listed(tmp_path))[1] == ("bus_0001-r.png", "malignant", "1", ["mask_0001-r.png"])
    assert listed(tmp_path, columns={"label": "BIRADS"}).classes == ("4", "5")


def write_cbis(root, kind, part, lesions):
    rows = [
        [
            "patient_id",
            "pathology",
            "image file path",
            "cropped image file path",
            "ROI mask file path",
        ]
    ]
    for number, (patient, pathology) in enumerate(lesions, 1):
        case = f"{kind}-{part}_{patient}_LEFT_CC"
        save_dicom(root / "CBIS-DDSM" / case / "date" / "1-full" / "1-1.dcm", PatientID=case)
        roi = root / "CBIS-DDSM" / f"{case}_{number}" / "date" / "1-ROI"
        save_dicom(roi / f"1-{1 + number % 2}.dcm", blob(10 * number))
        save_dicom(
            roi / f"1-{2 - number % 2}.dcm", scan(number, 40 * number).astype(np.uint16) * 257
        )
        inner = f"{case}_{number}/1.3/1.4/00000"
        rows.append(
            [patient, pathology, f"{case}/1.1/1.2/000000.dcm", f"{inner}0.dcm\n", f"{inner}1.dcm"]
        )
    name = f"{kind}_case_description_{part.removesuffix('ing')}_set.csv".lower()
    write_table(root / name, rows)


def test_cbis_ddsm_tells_masks_from_crops_and_finds_the_official_leak(tmp_path):
    write_cbis(tmp_path, "Mass", "Training", [("P_00001", "MALIGNANT"), ("P_00001", "BENIGN")])
    write_cbis(tmp_path, "Calc", "Test", [("P_00001", "BENIGN_WITHOUT_CALLBACK")])
    inventory = listed(tmp_path)
    assert facts(inventory) == [
        ("1-1.dcm", "benign", "P_00001", ["1-2.dcm"]),
        ("1-1.dcm", "malignant", "P_00001", ["1-2.dcm", "1-1.dcm"]),
    ]
    assert [len(finding.files) for finding in found(inventory, "unused")] == [3]
    assert "patient P_00001" in found(audited(tmp_path), "leaks")[0].message


def test_mini_ddsm_uses_one_edition(tmp_path):
    for edition, suffix in (("JPEG-8", "jpg"), ("PNG-16", "png")):
        folder = tmp_path / f"MINI-DDSM-Complete-{edition}"
        for name in ("LEFT_CC", "LEFT_CC_Mask", "LEFT_CC_Mask2", "RIGHT_CC"):
            save(folder / "Cancer" / "0001" / f"C_0001_1.{name}.{suffix}")
        save(folder / "Normal" / "0002" / f"A_0002_1.LEFT_MLO.{suffix}")
    masks = ["C_0001_1.LEFT_CC_Mask.png", "C_0001_1.LEFT_CC_Mask2.png"]
    assert facts(listed(tmp_path)) == [
        ("C_0001_1.LEFT_CC.png", "malignant", "ddsm-0001", masks),
        ("C_0001_1.RIGHT_CC.png", "normal", "ddsm-0001", []),
        ("A_0002_1.LEFT_MLO.png", "normal", "ddsm-0002", []),
    ]


def test_breakhis_joins_magnifications_and_slides_of_one_biopsy(tmp_path):
    for name in ("B_F-14-25197-100-001", "M_DC-14-13412AB-40-001", "M_LC-14-13412-400-002"):
        save(tmp_path / "histology_slides" / "breast" / name[0] / "SOB" / "40X" / f"SOB_{name}.png")
    assert [fact[1:3] for fact in facts(listed(tmp_path))] == [
        *(("benign", "14-25197"), ("malignant", "14-13412"), ("malignant", "14-13412"))
    ]
    assert listed(tmp_path, columns={"label": "subtype"}).classes == ("DC", "F", "LC")


def test_medmnist_keeps_its_split_and_names_its_classes(tmp_path):
    arrays = {}
    for part in ("train", "val", "test"):
        arrays[f"{part}_images"] = np.stack([scan((part, row), 28) for row in range(4)])
        arrays[f"{part}_labels"] = np.array([[0], [1], [1], [0]], np.uint8)
    np.savez_compressed(tmp_path / "breastmnist.npz", **arrays)
    audit = audited(tmp_path)
    audit.refuse_errors()
    last = audit.samples[-1]
    assert (last.name, last.label) == ("breastmnist.npz/val_images/3", "malignant")
    assert last.split == Split.VALIDATION
    np.testing.assert_allclose(read_image(last.image), arrays["val_images"][3] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (np.zeros((2, 28, 28, 28), np.uint8), np.zeros(2), "volume"),
        (np.zeros((2, 28, 28), np.uint8), np.zeros((2, 14)), "one label for each image"),
        (np.array([{}, {}]), np.zeros(2), "allow_pickle"),
    ],
)
def test_other_archives_are_refused(tmp_path, images, labels, cause):
    np.savez(tmp_path / "other.npz", train_images=images, train_labels=labels)
    with pytest.raises(UserError, match=rf"other\.npz.*{cause}"):
        listed(tmp_path / "other.npz")

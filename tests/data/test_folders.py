from collections import Counter
from itertools import product

import pytest

from oncotune.data.sample import Split
from oncotune.errors import UserError
from tests.data.making import (
    audited,
    blob,
    class_folders,
    column,
    found,
    listed,
    save,
    save_dicom,
    write_table,
)


def masks_of(inventory, root):
    return {s.name: [str(m.relative_to(root)) for m in s.masks] for s in inventory.samples}


def test_class_folders_are_read_and_stray_files_are_not(tmp_path):
    root = class_folders(tmp_path / "Données du sein" / "wrapper").parent
    for stray in (".DS_Store", "wrapper/benign/Thumbs.db", "__MACOSX/benign/._b0.png", "README"):
        (root / stray).parent.mkdir(parents=True, exist_ok=True)
        (root / stray).write_text("stray")
    save_dicom(root / "wrapper" / "benign" / "IM0001")
    save(root / "figure.png")
    inventory = listed(root)
    assert Counter(column(inventory, "label").values()) == {"benign": 6, "malignant": 5}
    assert [finding.files for finding in inventory.findings] == [["figure.png"], ["README"]]


@pytest.mark.parametrize(
    "names", ["train val test", "Training VALID Test", "train_set validation testing"]
)
def test_split_folders_give_the_split(tmp_path, names):
    for name in names.split():
        class_folders(tmp_path / name, each=2)
    parts = dict(zip(names.split(), Split, strict=True))
    assert all(s.split == parts[s.name.split("/")[0]] for s in audited(tmp_path).samples)


def test_a_class_is_one_class_in_any_case(tmp_path):
    class_folders(tmp_path / "train")
    class_folders(tmp_path / "test", 2, ("Benign", "MALIGNANT"))
    assert listed(tmp_path).classes == ("benign", "malignant")


def test_several_masks_belong_to_one_sample(tmp_path):
    for name in ("a (1)", "a (1)_mask", "a (1)_mask_1", "a (10)", "a (10)_mask", "lost_mask"):
        save(tmp_path / "benign" / f"{name}.png")
    inventory = listed(tmp_path)
    assert masks_of(inventory, tmp_path) == {
        "benign/a (1).png": ["benign/a (1)_mask.png", "benign/a (1)_mask_1.png"],
        "benign/a (10).png": ["benign/a (10)_mask.png"],
    }
    assert inventory.findings[0].files == ["benign/lost_mask.png"]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}/1.png", "masks/{}/1.png"),
        ("{}/Images/1.jpg", "{}/Masks/1_mask.png"),
        ("{}/1.png", "{}_masks/1.png"),
        ("train/{}/1.png", "train/{}/GT/1.png"),
        ("images/{0}/{0}.png", "lesion_masks/{0}.png"),
        ("Dataset_BUSI_with_GT/{}/1.png", "Dataset_BUSI_with_GT/{}/1_mask.png"),
        ("breast_segmentation/{}/1.png", "breast_segmentation/{}/1_mask.png"),
        ("{0}/{0}.png", "ground_truth/mask_{0}.png"),
    ],
)
def test_masks_in_a_sibling_folder_find_their_images(tmp_path, image, mask):
    for label in ("benign", "malignant"):
        save(tmp_path / image.format(label))
        save(tmp_path / mask.format(label), blob())
    inventory = listed(tmp_path)
    assert inventory.classes == ("benign", "malignant")
    assert masks_of(inventory, tmp_path) == {
        image.format(label): [mask.format(label)] for label in inventory.classes
    }


def test_images_and_masks_alone_serve_only_segmentation(tmp_path):
    for number in range(5):
        save(tmp_path / "images" / f"{number}.png")
        save(tmp_path / "masks" / f"{number}.png", blob())
    audited(tmp_path).refuse_errors()
    with pytest.raises(UserError, match=r"There is no class for images/0\.png"):
        audited(tmp_path, "classify").refuse_errors()


def test_folders_inside_classes_are_patients_unless_declined(tmp_path):
    for name in ("benign/ann/1", "benign/ann/2", "malignant/ann/1", "malignant/bea/1"):
        save(tmp_path / f"{name}.png")
    assert list(column(listed(tmp_path), "group").values()) == ["ann", "ann", "ann", "bea"]
    assert set(column(listed(tmp_path, columns={"group": "none"}), "group").values()) == {None}


def test_many_folders_above_few_are_patients_above_classes(tmp_path):
    for patient in range(10):
        class_folders(tmp_path / f"{patient:03}", each=1)
    inventory = listed(tmp_path)
    assert inventory.classes == ("benign", "malignant")
    assert column(inventory, "group")["007/benign/b0.png"] == "007"


def test_a_table_in_the_folder_supplies_the_patients(tmp_path):
    class_folders(tmp_path)
    write_table(tmp_path / "notes.csv", [["day", "weather"], ["1", "fine"]])
    rows = [[f"{label}{number}", f"p{number}"] for label in "bm" for number in range(5)]
    write_table(tmp_path / "patients.csv", [["file", "patient"], *rows[1:]])
    inventory = listed(tmp_path)
    assert column(inventory, "group")["malignant/m3.png"] == "p3"
    assert inventory.classes == ("benign", "malignant")
    assert found(inventory, "unused")[0].files == ["benign/b0.png"]
    write_table(tmp_path / "older.csv", [["file", "patient"], *rows])
    with pytest.raises(UserError, match=r"several tables of images: older\.csv, patients\.csv"):
        listed(tmp_path)


def test_a_link_back_up_the_tree_is_not_followed(tmp_path):
    class_folders(tmp_path)
    (tmp_path / "benign" / "again").symlink_to(tmp_path)
    assert len(listed(tmp_path).samples) == 10


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "does not exist"),
        ("a.zip", "Unpack it"),
        ("a.png", "one image"),
        (".", "no images"),
    ],
)
def test_what_is_not_a_dataset_is_explained(tmp_path, name, cause):
    if name.startswith("a."):
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=cause):
        listed(tmp_path / name)


def test_a_column_cannot_be_chosen_without_a_table(tmp_path):
    with pytest.raises(UserError, match="no label column to choose"):
        listed(class_folders(tmp_path), columns={"label": "Diagnosis"})


def test_a_name_that_spells_out_the_patient_gives_it(tmp_path):
    for name in ("benign/Patient_07_left", "malignant/patient_07_right", "benign/outpatient3"):
        save(tmp_path / f"{name}.png")
    assert list(column(listed(tmp_path), "group").values()) == ["Patient_07", None, "Patient_07"]


def test_a_path_through_a_link_or_a_parent_gives_the_same_names(tmp_path):
    root = class_folders(tmp_path / "deep" / "data")
    write_table(root / "t.csv", [["image", "label"], ["benign/b0.png", "a"], ["m0", "b"]])
    (tmp_path / "link").symlink_to(root)
    for path in (tmp_path / "link", root / "benign" / ".." / "t.csv"):
        inventory = listed(path)
        assert list(column(inventory, "label")) == ["benign/b0.png", "malignant/m0.png"]
        assert len(inventory.findings[0].files) == 8


@pytest.mark.parametrize("folders", ["case01 case02 case03 case04", "a b c d e f g h i"])
@pytest.mark.parametrize("task", ["segment", None])
def test_folders_of_scans_and_masks_are_patients(tmp_path, folders, task):
    for folder, name in product(folders.split(), "xyz"):
        save(tmp_path / folder / f"{name}.png")
        save(tmp_path / folder / f"{name}_mask.png", blob())
    audit = audited(tmp_path, task)
    audit.refuse_errors()
    assert len({(s.name.split("/")[0], s.split) for s in audit.samples}) == len(folders.split())


def test_folders_that_every_class_has_are_not_taken_for_patients(tmp_path):
    for label, view in product(["benign", "malignant"], ["CC", "MLO"]):
        save(tmp_path / "plain" / label / view / "1.png")
        save(tmp_path / "named" / label / view / f"patient{len(label)}.png")
    with pytest.raises(UserError, match=r"same folders \(CC, MLO\)"):
        listed(tmp_path / "plain")
    assert set(column(listed(tmp_path / "named"), "group").values()) == {"patient6", "patient9"}


def test_a_table_without_patients_keeps_those_of_its_class_folders(tmp_path):
    names = ["benign/ann/1.png", "benign/ann/2.png", "malignant/bea/1.png"]
    for name in names:
        save(tmp_path / name)
    for labels, groups in (
        (["Benign"] * 2 + ["malignant"], ["ann", "ann", "bea"]),
        ("aba", [None] * 3),
    ):
        write_table(tmp_path / "t.csv", [["image", "label"], *zip(names, labels, strict=True)])
        assert list(column(listed(tmp_path), "group").values()) == groups


def test_a_class_without_masks_is_not_taken_for_lesion_free_unless_it_is_named_so(tmp_path):
    for number in range(5):
        save(class_folders(tmp_path) / "benign" / f"b{number}_mask.png", blob())
    with pytest.raises(UserError, match=r"No image labelled 'malignant' has a mask"):
        audited(tmp_path, "segment").refuse_errors()
    audited(tmp_path, "segment", labels={"malignant": "normal"}).refuse_errors()


@pytest.mark.parametrize("with_table", [False, True])
@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("a/CC/mdb001 a/MLO/mdb002 b/CC/mdb003 b/MLO/mdb004", ["mias-001"] * 2 + ["mias-002"] * 2),
        ("a/patient_19_1/x b/patient_19_2/x", ["patient_19_1", "patient_19_2"]),
        ("a/png/x b/png/x", [None, None]),
    ],
)
def test_names_outrank_folders_and_folders_stay_whole(tmp_path, names, groups, with_table):
    rows = [[f"{name}.png", name[0]] for name in names.split()]
    for name, _ in rows:
        save(tmp_path / name)
    if with_table:
        write_table(tmp_path / "t.csv", [["image", "label"], *rows])
    assert list(column(listed(tmp_path), "group").values()) == groups

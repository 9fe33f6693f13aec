import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncotune.data import table
from oncotune.data.sample import Split
from oncotune.errors import UserError
from tests.data.making import blob, column, found, listed, save, write_table

HEADINGS = ["image", "label", "patient"]
LABELS = ["bénin", "malignant"] * 6
ROWS = [[f"scans/{n:03}.png", LABELS[n], f"{n // 2:03}"] for n in range(12)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for number in range(12):
        save(folder / "scans" / f"{number:03}.png")
    for name in ("000.png", "000 b, c.png"):
        save(folder / "masks" / name, blob())
    return folder


def read(root, rows, task=None, **settings):
    return listed(write_table(root / "table.csv", rows), task, **settings)


def facts(inventory):
    return [[sample.name, sample.label, sample.group] for sample in inventory.samples]


def with_column(heading, cells, keep=3):
    return [
        [*row[:keep], cell] for row, cell in zip([HEADINGS, *ROWS], [heading, *cells], strict=True)
    ]


@settings(max_examples=60)
@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Patient list, 2024"], []], [["Image", "", ""], ["", "", ""]]]),
    headings=st.sampled_from(
        [HEADINGS, ["File Name", "DIAGNOSIS", "Patient_ID"], [" Path", "Class ", "case"]]
    ),
    rows=st.permutations([*ROWS, [], ["", "", ""]]),
)
def test_a_table_reads_alike_however_it_is_saved(
    root, separator, encoding, ending, quoting, title, headings, rows
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*title, headings, *rows])
    (root / "saved.csv").write_bytes(text.getvalue().encode(encoding))
    assert facts(listed(root / "saved.csv")) == ROWS


def test_a_workbook_shows_what_its_user_sees(root):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("Cases")
    for row in [["Cases"], [], HEADINGS, *([n, LABELS[n], n // 2] for n in range(12))]:
        sheet.append(row)
    for cell in (*sheet["A"], *sheet["C"]):
        cell.number_format = "000"
    book.save(root / "cases.xlsx")
    assert facts(listed(root / "cases.xlsx")) == ROWS
    book.copy_worksheet(sheet)
    book.save(root / "cases.xlsx")
    with pytest.raises(UserError, match="'Cases', 'Cases Copy'"):
        listed(root / "cases.xlsx")


@pytest.mark.parametrize(
    "spelling", ["{}", "{}.png", "{}.PNG", "./scans/{}.png", r"scans\{}.png", r"D:\old\pics\{}.png"]
)
def test_file_names_may_be_bare_relative_or_from_windows(root, spelling):
    rows = [[spelling.format(f"{n:03}"), *row[1:]] for n, row in enumerate(ROWS)]
    assert facts(read(root, [HEADINGS, *rows])) == ROWS


def test_a_name_is_never_matched_to_a_doubtful_file(tmp_path):
    for folder in ("benign", "malignant"):
        save(tmp_path / folder / "1.png")
    rows = [["image", "label"], ["1.png", "malignant"], ["normal/1.png", "normal"]]
    assert list(column(read(tmp_path, rows), "label")) == ["malignant/1.png", "normal/1.png"]
    with pytest.raises(UserError, match=r"could be benign/1\.png or malignant/1\.png"):
        read(tmp_path, [["image", "label"], ["1.png", "0"]])


def test_images_may_be_under_another_root(root, tmp_path):
    assert facts(listed(write_table(tmp_path / "t.csv", [HEADINGS, *ROWS]), root=root)) == ROWS


@pytest.mark.parametrize(
    "cell", ["masks/000.png;masks/000 b, c.png", "000.png | 000 b, c.png", "000\n000 b, c"]
)
def test_masks_may_share_a_cell(root, cell):
    first, second, *_ = read(root, with_column("Mask", [cell, *["N/A"] * 11])).samples
    assert {mask.name for mask in first.masks} == {"000.png", "000 b, c.png"}
    assert all(mask.parent.name == "masks" for mask in first.masks)
    assert second.masks == ()


def test_any_column_can_be_named(root):
    rows = [["Bild", "Befund (final)", "Frau"], *ROWS]
    with pytest.raises(UserError, match=r"known as the image.*'Bild'.*data\.columns\.image="):
        read(root, rows)
    names = {"image": "bild", "label": "Befund (final)", "group": "Frau"}
    assert facts(read(root, rows, columns=names)) == ROWS
    with pytest.raises(UserError, match="Did you mean 'Frau'"):
        read(root, rows, columns=names | {"group": "Fra"})


@pytest.mark.parametrize(
    ("role", "heading"), [("image", "path"), ("label", "Diagnosis"), ("group", "Case ID")]
)
def test_two_columns_for_one_role_stop_until_one_is_chosen(root, role, heading):
    rows = with_column(heading, [f"x{n}" for n in range(12)])
    usual = {"group": "patient"}.get(role, role)
    with pytest.raises(UserError, match=f"'{usual}' and '{heading}'.*data.columns.{role}={usual}"):
        read(root, rows)
    assert facts(read(root, rows, columns={role: usual})) == ROWS


def test_a_split_column_is_known_by_its_cells(root):
    rows = with_column("Fold", ["Train"] * 8 + ["VAL", "valid", "test", "Test"])
    assert list(column(read(root, rows), "split").values())[7:11] == [
        *(Split.TRAIN, Split.VALIDATION, Split.VALIDATION, Split.TEST)
    ]
    with pytest.raises(UserError, match="'Fold' and 'split'"):
        read(root, [[*row, "test" if n else "split"] for n, row in enumerate(rows)])


def test_two_mask_columns_stop_only_segmentation(root):
    rows = [
        [*row, "000.png" if n else "seg"] for n, row in enumerate(with_column("mask", ["a"] * 12))
    ]
    assert "'mask' and 'seg'" in found(read(root, rows, "classify"), "masks")[0].message
    with pytest.raises(UserError, match="'mask' and 'seg'"):
        read(root, rows, "segment")


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Hospital No", [n // 4 for n in range(12)]),
        ("woman", [n // 2 for n in range(12)]),
        ("$(ref)", [f"K-{n // 3}" for n in range(12)]),
        ("who", ["Ann", "Bea", "Cat", "Dee", "Eve", "Fay"] * 2),
    ],
)
def test_unused_repeating_ids_stop_until_taken_or_declined(root, heading, cells):
    rows = with_column(heading, cells, keep=2)
    with pytest.raises(UserError, match=r"may be the patient.*data\.columns\.group=none") as stop:
        read(root, rows)
    assert (
        heading == "woman"
        or heading == "who"
        or f"'data.columns.group={heading}'" in str(stop.value)
    )
    assert read(root, rows, columns={"group": heading}).samples[0].group == str(cells[0])
    assert read(root, rows, columns={"group": "none"}).samples[0].group is None


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("PatientAge", [40 + n // 2 for n in range(12)]),
        ("BI-RADS", ["2", "3", "4a", "4b", "4c", "5"] * 2),
        ("taken", [f"2024-01-{1 + n // 2:02}" for n in range(12)]),
        ("projection", ["CC", "MLO"] * 6),
        ("row id", range(12)),
    ],
)
def test_other_repeating_columns_do_not_stop(root, heading, cells):
    assert len(read(root, with_column(heading, cells, keep=2)).samples) == 12


def test_ids_that_differ_in_zeros_differ_and_in_case_do_not(root):
    rows = with_column("patient", ["7", "007", "p1", "P1", *"abcdefgh"], keep=2)
    groups = list(column(read(root, rows), "group").values())
    assert groups[:2] == ["7", "007"]
    assert groups[2] == groups[3]


def test_labels_are_mapped_and_dropped(root):
    rows = with_column("BIRADS", ["1", "2", "3.0", "4a", "4B", "5"] * 2, keep=1)
    labels = {
        1: None,
        2: "benign",
        3: "benign",
        "4a": "benign",
        4: "malignant",
        5: "malignant",
        6: "drop",
    }
    inventory = read(root, rows, labels=labels)
    assert list(column(inventory, "label").values())[:5] == ["benign"] * 3 + ["malignant"] * 2
    assert found(inventory, "dropped")[0].files == ["scans/000.png", "scans/006.png"]
    assert read(root, rows, labels=[2, 5]).classes == ("2", "5")
    with pytest.raises(UserError, match="Did you mean 'malignant'"):
        read(root, [HEADINGS, *ROWS], labels={"malignent": "drop"})


def test_a_missing_label_is_named_and_can_be_dropped(root):
    rows = with_column("label", ["NaN", *LABELS[1:]], keep=1)
    with pytest.raises(UserError, match=r"no label for scans/000\.png.*data\.labels\.blank=drop"):
        read(root, rows)
    assert len(read(root, rows, labels={"blank": "drop"}).samples) == 11


def test_an_image_in_two_rows_counts_once_if_they_agree(root):
    assert facts(read(root, [HEADINGS, *ROWS, ROWS[0]])) == ROWS
    with pytest.raises(UserError, match=r"000\.png is listed 2 times.*'bénin' and 'malignant'"):
        read(root, [HEADINGS, *ROWS, [ROWS[0][0], "malignant", "000"]])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["", "benign", "1", "test"], "Line 14 .* has no image"),
        (["a.png", "benign", "", "test"], "Line 14 .* has no group"),
        (["a.png", "benign", "1", "tset"], "Line 14 .* has the split 'tset'"),
        (["a.png", "benign", "1", "test", "more"], "Line 14 .* more cells"),
    ],
)
def test_a_faulty_row_is_named(root, row, cause):
    with pytest.raises(UserError, match=cause):
        read(root, [*with_column("split", ["train"] * 12), row])


def test_tables_named_after_splits_are_one_dataset(tmp_path):
    for part in ("train", "test"):
        save(tmp_path / "images" / f"{part}-1.png")
        write_table(tmp_path / f"{part}.csv", [["id", "target"], [f"{part}-1", "1"]])
    assert list(column(listed(tmp_path), "split").values()) == [Split.TEST, Split.TRAIN]


def test_too_many_rows_are_refused(root, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 11)
    with pytest.raises(UserError, match="over the limit of 11 rows"):
        read(root, [HEADINGS, *ROWS])

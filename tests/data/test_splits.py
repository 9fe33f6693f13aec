from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncotune.data.findings import Level
from oncotune.data.sample import Sample, Split
from oncotune.data.splits import crossing, small_classes, split_samples
from oncotune.errors import UserError

TRAIN, VALIDATION, TEST = Split


def samples_of(rows):
    return [
        Sample(f"{number:04}", Path(f"{number:04}"), label, (), f"p{group}", *split)
        for number, (group, label, *split) in enumerate(rows)
    ]


def parts(samples):
    return [sample.split for sample in samples]


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(st.integers(0, 15), st.sampled_from("abc")), min_size=1, max_size=60),
    seed=st.integers(0, 99),
    random=st.randoms(),
)
def test_no_group_crosses_and_order_does_not_matter(rows, seed, random):
    samples = samples_of(rows)
    dealt, _ = split_samples(samples, seed, "refuse", pinned={"p0"})
    assert [replace(sample, split=None) for sample in dealt] == samples
    assert not crossing(dealt)
    assert all(sample.split == TRAIN for sample in dealt if sample.group == "p0")
    assert split_samples(random.sample(samples, len(samples)), seed, "refuse", {"p0"})[0] == dealt


@settings(max_examples=50)
@given(st.lists(st.lists(st.integers(1, 30), min_size=3, max_size=6), min_size=2, max_size=4))
def test_three_groups_of_a_class_reach_every_part(classes):
    rows = [
        (f"{label}-{group}", str(label))
        for label, sizes in enumerate(classes)
        for group, size in enumerate(sizes)
        for _ in range(size)
    ]
    assert not list(small_classes(split_samples(samples_of(rows), 0, "refuse")[0], Level.ERROR))


def test_classes_are_stratified_and_the_seed_matters():
    samples = samples_of((n // 2, "rare" if n < 50 else "common") for n in range(500))
    dealt = split_samples(samples, 0, "refuse")[0]
    counts = Counter((sample.label, sample.split) for sample in dealt)
    assert [counts["rare", part] for part in Split] == [30, 10, 10]
    assert [counts["common", part] for part in Split] == [270, 90, 90]
    assert parts(split_samples(samples, 1, "refuse")[0]) != parts(dealt)


def test_a_whole_given_split_is_kept():
    samples = samples_of((n, "ab"[n % 2], list(Split)[n % 3]) for n in range(30))
    assert split_samples(samples, 0, "refuse", pinned={"p1"}) == (samples, [])


@pytest.mark.parametrize("held_out", [VALIDATION, TEST])
def test_the_one_held_out_part_is_the_test(held_out):
    samples = samples_of((n, "ab"[n % 2], TRAIN if n < 16 else held_out) for n in range(20))
    dealt, [note] = split_samples(samples, 0, "refuse")
    assert parts(dealt[16:]) == [TEST] * 4
    assert Counter(parts(dealt[:16])) == {TRAIN: 12, VALIDATION: 4}
    assert "quarter of its training part" in note.message


LEAKY = samples_of(
    [(1, "a", TRAIN), (1, "a", TEST), (2, "a", VALIDATION), (2, "a", TEST), (3, "a", TEST)]
)


def test_a_leak_is_refused_with_the_ids_and_the_repair():
    _, [leak] = split_samples(LEAKY, 0, "refuse")
    assert leak.level is Level.ERROR
    assert "patient p1: 0000 in train; 0001 in test" in leak.message
    assert "--set data.leaks=move" in leak.message
    assert leak.files == ["0000", "0001", "0002", "0003"]


def test_a_leak_is_moved_away_from_the_test_or_kept():
    assert parts(split_samples(LEAKY, 0, "move")[0]) == [TRAIN, TRAIN, VALIDATION, VALIDATION, TEST]
    assert split_samples(LEAKY, 0, "keep")[0] == LEAKY


@pytest.mark.parametrize(
    ("other", "cause"), [(None, "leaves out 0001"), (VALIDATION, "no training")]
)
def test_an_incomplete_split_is_refused(other, cause):
    with pytest.raises(UserError, match=cause):
        split_samples(samples_of([(1, "a", TEST), (2, "a", other)]), 0, "refuse")


def test_a_class_too_small_is_named_with_its_counts():
    rows = [(n, "common") for n in range(9)] + [(20 + n % 2, "rare") for n in range(6)]
    [finding] = small_classes(split_samples(samples_of(rows), 0, "refuse")[0], Level.ERROR)
    assert "'rare'" in finding.message
    assert "6 images in 2 groups" in finding.message

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.copies import EDITS
from oncotune.data import copies
from oncotune.data.copies import find_copies
from oncotune.data.groups import components
from oncotune.data.likeness import to_thumbnail
from oncotune.data.phantoms import CLASSES, draw_phantom
from tests.data.making import scan


def phantoms(count, side=128):
    rng = np.random.default_rng(0)
    return [draw_phantom(rng, CLASSES[number % 3], side)[0] for number in range(count)]


def joined(images, threads=1):
    pairs = find_copies([to_thumbnail(image) for image in images], threads)
    return [items for items in components(len(images), pairs.tolist()) if len(items) > 1]


@pytest.mark.parametrize("edit", list(EDITS)[:6])
def test_edited_copies_are_found_and_nothing_else(edit):
    images, rng = phantoms(30), np.random.default_rng(0)
    edited = [EDITS[edit](image, rng) for image in images[:10]]
    assert joined(images + edited) == [[number, 30 + number] for number in range(10)]


@pytest.mark.parametrize("turn", Image.Transpose)
def test_turned_copies_are_found(turn):
    images = [image.resize((150, 110)) for image in phantoms(12)]
    assert joined([*images, images[3].transpose(turn)]) == [[3, 12]]


def mammogram(seed):
    """One bright outline for all, round faint tissue of its own."""
    down, across = np.mgrid[-1:1:128j, 0:1:128j]
    breast = (1 - np.hypot(down / 0.9, across / 0.7)).clip(0, 0.2) * 5
    return Image.fromarray((breast * (150 + scan(seed, 128) / 4)).astype(np.uint8))


def screenshot(seed):
    """A scanner's lettering for all, round a scan of its own."""
    screen = Image.new("L", (320, 240))
    for line in range(10):
        ImageDraw.Draw(screen).text((2, 24 * line), f"GAIN {line} dB " * 4, "white", font_size=18)
    screen.paste(Image.fromarray(scan(seed, 200)).resize((210, 170)), (55, 35))
    return screen


@pytest.mark.parametrize("draw", [mammogram, screenshot])
def test_images_that_only_look_alike_are_not_merged(draw):
    images = [draw(seed) for seed in range(30)]
    assert joined([*images, images[7].resize((100, 90))]) == [[7, 30]]


def test_the_index_finds_what_comparing_everything_would(monkeypatch):
    images = phantoms(200, 64)
    images += [image.crop((4, 2, 60, 58)) for image in images[:20]]
    everything = joined(images)
    monkeypatch.setattr(copies, "IMAGES_PER_CELL", 8)
    assert joined(images, threads=2) == everything == [[n, 200 + n] for n in range(20)]


def test_blank_tiny_and_lone_images_match_nothing():
    flat = [Image.new("L", (side, side), tone) for side, tone in ((1, 9), (64, 0), (64, 255))]
    assert joined(flat) == joined(phantoms(1)) == []

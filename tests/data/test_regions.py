import numpy as np
import pytest
from PIL import Image, ImageFilter

from oncotune import UserError
from oncotune.data.regions import ONE_CLASS, mask_classes, read_regions

SHAPE = (30, 40)
RED, GREEN = (255, 0, 0), (0, 255, 0)


def painted(*values, dtype=np.uint8):
    mask = np.zeros((*SHAPE, *np.shape(values[0])), dtype)
    for number, value in enumerate(values):
        mask[5:15, 20 * number + 5 : 20 * number + 15] = value
    return Image.fromarray(mask)


def classes_of(folder, *images, policy="auto", suffix="png"):
    files = [folder / f"{number}.{suffix}" for number in range(len(images))]
    for image, file in zip(images, files, strict=True):
        image.save(file)
    masks = [read_regions([file], SHAPE) for file in files]
    classes = mask_classes(masks, policy)
    return classes, [mask.as_classes(classes)[10, [0, 10, 30]].tolist() for mask in masks]


def test_one_mask_saved_in_many_ways_is_one_class(tmp_path):
    white = painted(255)
    ways = [painted(1), white, *map(white.convert, ("1", "P", "RGB", "RGBA")), painted(RED)]
    ways += [painted(65535, dtype=np.uint16), white.filter(ImageFilter.BoxBlur(1))]
    assert classes_of(tmp_path, *ways) == (ONE_CLASS, [[0, 1, 0]] * len(ways))
    assert classes_of(tmp_path, white, painted(250), suffix="jpg")[0] == ONE_CLASS


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_class_numbers_are_classes_even_one_to_a_file(tmp_path, dtype):
    masks = painted(2, dtype=dtype), painted(1, dtype=dtype)
    assert classes_of(tmp_path, *masks) == (("1", "2"), [[0, 2, 0], [0, 1, 0]])


def test_colours_and_tones_that_share_a_file_are_classes(tmp_path):
    assert classes_of(tmp_path, painted(RED, GREEN)) == (("#00ff00", "#ff0000"), [[0, 2, 1]])
    assert classes_of(tmp_path, painted(128, 255)) == (("128", "255"), [[0, 1, 2]])
    assert classes_of(tmp_path, painted(1, 255)) == (("1", "255"), [[0, 1, 2]])
    assert classes_of(tmp_path, painted(128, 255), policy="merge") == (ONE_CLASS, [[0, 1, 1]])


def test_tones_that_never_meet_need_a_decision(tmp_path):
    with pytest.raises(UserError, match=r"128, 255.*data\.mask_classes=merge"):
        classes_of(tmp_path, painted(128), painted(255))
    assert classes_of(tmp_path, painted(128), painted(255), policy="keep")[0] == ("128", "255")


def test_a_tiny_lesion_survives_shrinking(tmp_path):
    mask = np.zeros((2000, 2000), np.uint8)
    mask[500:503, 1500:1503] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    small = read_regions([tmp_path / "mask.png"], mask.shape).shrink(20).numbers
    assert small[5, 15] == 1 and small.sum() <= 4

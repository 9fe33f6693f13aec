from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

from oncotune.trainables.cache import StageCache, stages_folder
from oncotune.trainables.stages import CHUNK, Images, Inputs

computed = []


@dataclass(frozen=True)
class Scale:
    factor: int

    def __call__(self, batch):
        computed.append(len(batch))
        return batch.astype(np.float32) * self.factor


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    computed.clear()


def scaled(factor, cache, seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(3 * CHUNK, 8, 8, 1), dtype=np.uint8)
    inputs = Inputs(Images(pixels, np.zeros(len(pixels))), {"x": (Scale(factor),)}, cache)
    np.testing.assert_array_equal(inputs["x"], pixels * float(factor))


def test_results_are_keyed_by_content_and_settings():
    for factor, seed in (2, 0), (2, 0), (3, 0), (2, 1), (3, 0):
        scaled(factor, StageCache(1e9), seed)
    assert len(computed) == 3 * 3


def test_workers_that_need_one_stage_compute_it_once():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: scaled(2, StageCache(1e9)), range(4)))
    assert len(computed) == 3


def test_it_is_private_and_bounded(tmp_path):
    cache = StageCache(30_000)
    for factor in range(20):
        scaled(factor, cache)
    assert stages_folder().is_relative_to(tmp_path) and stages_folder().stat().st_mode & 0o077 == 0
    assert 0 < sum(file.stat().st_size for file in stages_folder().iterdir()) <= 30_000


def test_a_damaged_entry_is_computed_again():
    scaled(2, StageCache(1e9))
    entry = next(stages_folder().iterdir())
    entry.write_bytes(entry.read_bytes()[:100])
    scaled(2, StageCache(1e9))
    assert len(computed) == 4

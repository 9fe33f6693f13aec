import tracemalloc

import pytest

import oncotune
from oncotune import spool
from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.dataset import to_dataset
from oncotune.data.settings import Data
from oncotune.platform.problems import training_and_validation
from oncotune.trainables.system import Task


def test_large_data_goes_to_disk_and_stays_the_same(toy_data, monkeypatch):
    def prepared():
        dataset = to_dataset(run_audit(take_inventory(Data(path=toy_data)), side=1024))
        train, _, _ = training_and_validation(dataset, Task(dataset.classes, 50))
        return train.folds([0, 2]).mirrored.digests

    in_memory = prepared()
    monkeypatch.setattr(spool, "LARGEST_IN_MEMORY", 1e6)
    tracemalloc.start()
    on_disk, (_, peak) = prepared(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert on_disk == in_memory and peak < 50 * 1024**2 / 4


def test_data_that_outgrows_the_disk_too_is_refused():
    with pytest.raises(oncotune.SearchError, match="XDG_CACHE_HOME"):
        spool.allocate([2**60], "uint8")

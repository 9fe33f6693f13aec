import pytest
import timm
import torch
from safetensors.torch import save_file

from oncotune.trainables.networks import pretrained
from oncotune.trainables.networks.trunk import architecture


@pytest.fixture
def only_cached(monkeypatch):
    """Of the papers' backbones, only the three defaults can be had, and nothing else is tried."""
    real = pretrained.from_hub
    defaults = [pretrained.source(n) for n in ("mobilenetv2", "densenet121", "efficientnet_b0")]

    def from_hub(repository):
        return real(repository) if repository in defaults else refuse(repository)

    def refuse(origin):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "from_hub", from_hub)
    monkeypatch.setattr(pretrained, "from_archive", refuse)


@pytest.fixture
def random_weights(tmp_path, monkeypatch):
    """Gives a function that writes a backbone's file, as its makers would, with random weights."""

    def write(name):
        file = tmp_path / name / "weights.safetensors"
        file.parent.mkdir()
        if name in pretrained.ARCHIVES:
            state, file = architecture(name).state_dict(), file.with_suffix(".pth")
            torch.save(state, file)
        else:
            # VGG's dense layers are never used, and would take seconds to draw.
            with torch.device("meta"):
                shapes = timm.create_model(pretrained.timm_name(name)).state_dict()
            state = {
                key: torch.zeros(blank.shape, dtype=torch.int8)
                if blank.numel() > 5e6
                else (torch.rand(blank.shape) / blank[0].numel() if blank.ndim else torch.tensor(0))
                for key, blank in shapes.items()
            }
            save_file(state, file)
        for loader in ("from_hub", "from_archive"):
            monkeypatch.setattr(pretrained, loader, lambda origin: file)
        return state

    return write

"""Finds and downloads pretrained weights, for the usual backbones without importing torch."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from oncotune.errors import UserError, unknown

WEIGHTS = "model.safetensors"
TIMEOUT_SECONDS = 10
BUNDLED: ContextVar[Path | None] = ContextVar("bundled", default=None)
RECEIVED: dict[str, Path] = {}
"""On a cluster's workers, the files that the driver sent."""
SHORT_NAMES = {
    "convnext_atto": "convnext_atto.d2_in1k",
    "densenet121": "densenet121.ra_in1k",
    "densenet169": "densenet169.tv_in1k",
    "densenet201": "densenet201.tv_in1k",
    "dinov2_small": "vit_small_patch14_dinov2.lvd142m",
    "efficientnet_b0": "efficientnet_b0.ra_in1k",
    "mobilenet": "mobilenetv1_100.ra4_e3600_r224_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "vgg16": "vgg16.tv_in1k",
    "vgg19": "vgg19.tv_in1k",
}


class Archive(NamedTuple):
    """Weights that timm lacks, where their makers publish them."""

    url: str
    algorithm: str
    checksum: str
    """As much of it as they publish."""

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2].removesuffix(".zip")


ARCHIVES = {
    "squeezenet": Archive(
        "https://download.pytorch.org/models/squeezenet1_1-b8a52dc0.pth", "sha256", "b8a52dc0"
    ),
    "nasnet_mobile": Archive(
        "https://github.com/osmr/imgclsmob/releases/download/v0.0.495/"
        "nasnet_4a1056-0803-44f5ecbe.pth.zip",
        "sha1",
        "44f5ecbe03da2cd21803c555366121e29b207907",
    ),
}


class MissingWeightsError(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"{self.cause} Connect and try again, choose another backbone, or run `oncotune fetch "
            "STUDY.yaml` on a connected machine and copy its Hugging Face cache."
        )


def timm_name(backbone: str) -> str:
    """The architecture and tag behind a short name, or behind any name that timm knows."""
    name = SHORT_NAMES.get(backbone, backbone)
    if name in SHORT_NAMES.values():
        return name
    import timm

    tagged = timm.list_pretrained()
    if name in tagged:
        return name
    if any(known.startswith(f"{name}.") for known in tagged):
        return f"{name}.{timm.get_pretrained_cfg(name).tag}"  # type: ignore[union-attr]
    raise UserError(f"{unknown('backbone', backbone, SHORT_NAMES)} Or give a name from timm.")


def source(backbone: str) -> str:
    return ARCHIVES[backbone].url if backbone in ARCHIVES else f"timm/{timm_name(backbone)}"


def from_hub(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, WEIGHTS)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, WEIGHTS))


def from_archive(archive: Archive) -> Path:
    """Kept in the Hugging Face cache too, so that one folder holds all that is needed offline."""
    import pooch
    from huggingface_hub import constants

    file = Path(constants.HF_HUB_CACHE, ".oncotune", archive.checksum, archive.file)
    if file.exists():
        return file
    if constants.HF_HUB_OFFLINE:
        raise ConnectionError
    file.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        unzip = pooch.Unzip([archive.file], ".") if archive.url.endswith(".zip") else None
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(archive.url, None, Path(archive.url).name, scratch, unzip, downloader)
        draft = Path(scratch, archive.file)
        found = hashlib.new(archive.algorithm, draft.read_bytes()).hexdigest()
        if not found.startswith(archive.checksum):
            raise ValueError("wrong checksum")
        return draft.replace(file)


@contextmanager
def weights_from(folder: Path) -> Iterator[None]:
    """In here, backbones come from a bundle's folder and never from the network."""
    token = BUNDLED.set(folder)
    try:
        yield
    finally:
        BUNDLED.reset(token)


def weights_file(backbone: str) -> Path:
    """The backbone's weights on this machine. Only those that are missing cause any traffic."""
    origin = source(backbone)
    if folder := BUNDLED.get():
        return folder / f"{backbone}.safetensors"
    if backbone in RECEIVED:
        return RECEIVED[backbone]
    try:
        return from_archive(ARCHIVES[backbone]) if backbone in ARCHIVES else from_hub(origin)
    except Exception as error:  # The hub raises its own, its HTTP client's and the system's.
        raise MissingWeightsError(
            f"Cannot download the weights of {backbone} from {origin} ({type(error).__name__})."
        ) from None


def revision(backbone: str) -> str:
    return weights_file(backbone).parent.name

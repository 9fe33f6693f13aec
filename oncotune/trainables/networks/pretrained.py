"""Finds and downloads pretrained weights, for the usual backbones without importing torch."""

from pathlib import Path

from oncotune.errors import UserError, unknown

WEIGHTS = "model.safetensors"
SHORT_NAMES = {
    "convnext_atto": "convnext_atto.d2_in1k",
    "densenet121": "densenet121.ra_in1k",
    "dinov2_small": "vit_small_patch14_dinov2.lvd142m",
    "efficientnet_b0": "efficientnet_b0.ra_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "vgg16": "vgg16.tv_in1k",
}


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


def weights_file(backbone: str) -> Path:
    """The backbone's weights on this machine. Only those that are missing cause any traffic."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = f"timm/{timm_name(backbone)}"
    if isinstance(cached := try_to_load_from_cache(repository, WEIGHTS), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, WEIGHTS))
    except Exception as error:  # The hub raises its own, its HTTP client's and the system's.
        raise UserError(
            f"Cannot download the weights {repository} from huggingface.co "
            f"({type(error).__name__}). Connect and try again, choose another backbone, or run "
            "`oncotune fetch STUDY.yaml` on a connected machine and copy its Hugging Face cache."
        ) from None


def revision(backbone: str) -> str:
    return weights_file(backbone).parent.name

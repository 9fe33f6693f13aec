"""Where, and at what precision, networks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import nn

from oncotune.trainables.hardware import FULL_PRECISION, keep_freed_memory


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.backends.cudnn.allow_tf32 = False  # What runs in float32 has asked for its precision.
    keep_freed_memory()


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the hardware has it. Emulated, it is far slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def inference_type() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16() and not FULL_PRECISION.get() else torch.float32


def compact(activations: torch.Tensor) -> torch.Tensor:
    """For the cache: in half precision, which ends at 65,504."""
    return activations if FULL_PRECISION.get() else activations.clamp(-6e4, 6e4).half()


def trains_faster_in_bfloat16(network: nn.Module) -> bool:
    """On a CPU, the gradients of depthwise convolutions lose more than dense layers gain."""
    depthwise = any(getattr(layer, "groups", 1) > 1 for layer in network.modules())
    return inference_type() == torch.bfloat16 and (device().type == "cuda" or not depthwise)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from a generator of one's own, where libraries only use torch's global one."""
    with torch.random.fork_rng(devices=[device()] if device().type == "cuda" else []):
        torch.manual_seed(seed)
        yield

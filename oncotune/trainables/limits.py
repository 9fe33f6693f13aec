"""Keeps a worker's step within its time, and within its share of a GPU."""

import faulthandler
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# For a step stuck in compiled code, which never sees the alarm. Its process then ends.
GRACE_SECONDS = 30


@contextmanager
def within(seconds: float) -> Iterator[None]:
    def ring(*frame: object) -> None:
        raise TimeoutError(f"A step ran for {seconds:g} s. If it is only slow, raise step_time.")

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, file=2, exit=True)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()


def cuda() -> Any:
    """None unless this worker trains on a GPU."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_available() else None


def claim_gpu_memory(share: float) -> None:
    """So that a trial which outgrows its share fails, and not its neighbours."""
    if share and cuda():
        cuda().empty_cache()
        cuda().set_per_process_memory_fraction(float(share))
        cuda().reset_peak_memory_stats()


def gpu_memory_used() -> dict[str, float]:
    if not cuda():
        return {}
    # What a CUDA graph holds for its next replay is reserved, but does not count as allocated.
    return {"gpu_memory": cuda().max_memory_reserved() / cuda().mem_get_info()[1]}


def is_out_of_gpu_memory(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED"))

"""A command's time and peak memory."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil

SECONDS_BETWEEN_LOOKS = 2


def cold(cache: Path | str) -> dict[str, str]:
    """An environment with the pretrained weights, and every other cache in this folder."""
    from huggingface_hub.constants import HF_HOME

    return os.environ | {"XDG_CACHE_HOME": str(cache), "HF_HOME": HF_HOME}


def memory_of(process: psutil.Process) -> int:
    """Bytes that a process and its descendants use, with shared pages counted once."""
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family)
    except psutil.NoSuchProcess:
        return 0


def watch(command: list[str]) -> dict:
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while True:
            try:
                printed, _ = process.communicate(timeout=SECONDS_BETWEEN_LOOKS)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, memory_of(process))
    seconds, largest = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if code := process.wait():
        sys.exit(code)
    gigabytes = max(peak, largest.ru_maxrss * 1024) / 1e9
    return {"seconds": seconds, "gigabytes": gigabytes, "printed": printed}


def measure(command: list, environment: dict[str, str]) -> dict:
    """From a small process in between, since a child's peak memory starts at its parent's."""
    between = [sys.executable, "-P", __file__, *map(str, command)]
    return json.loads(subprocess.check_output(between, env=environment))


if __name__ == "__main__":
    print(json.dumps(watch(sys.argv[1:])))

"""A running Ray cluster, as a search joins it: what it offers, and whether it can do the work."""

import logging
import os
import socket
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from oncotune.errors import StorageError, UserError, some
from oncotune.platform.embedded import QUIET_RAY, refuse_second_ray
from oncotune.platform.settings import Settings
from oncotune.trainables.hardware import (
    TRIALS_PER_GPU,
    Hardware,
    measure_speed,
    refuse_missing_gpus,
)
from oncotune.trainables.networks.pretrained import weights_file
from oncotune.trainables.site import Site

CONNECTING_SECONDS, CHECKING_SECONDS, SECONDS_BETWEEN_LOOKS = 5, 120, 2
# An autoscaler with no limit of its own reports a huge one.
MOST_GPUS = 4096


def refuse_unreachable(address: str) -> None:
    """Ray would try again for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdigit():
        raise UserError(
            "Give --address the head's HOST:PORT, or auto, on one of the cluster's nodes. "
            "From elsewhere, use `oncotune submit`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECTING_SECONDS).close()
    except (OSError, OverflowError) as error:
        raise UserError(f"No Ray answers at {address}: {error}. Check `ray status`.") from None


class Cluster:
    def __init__(self, settings: Settings) -> None:
        import ray

        self.ray, self.settings, self.looked_at = ray, settings, 0.0
        self.checked: set[str] = set()
        present = int(sum(node["Resources"].get("GPU", 0) for node in self.nodes()))
        limits = ray._private.state.state.get_max_resources_from_cluster_config() or {}
        possible = max(present, min(int(limits.get("GPU", 0)), MOST_GPUS))
        refuse_missing_gpus(settings.gpus, possible, "The cluster")
        self.gpus = possible if settings.gpus is None else settings.gpus
        self.autoscales = self.gpus > present
        if not (nodes := self.working_nodes()):
            kind = "a GPU" if self.gpus else "a CPU"
            raise UserError(f"No node with {kind} for trials is up. Start one, and try again.")
        each = (node["Resources"]["CPU"] / node["Resources"].get("GPU", 1) for node in nodes)
        self.cores_per_gpu = max(int(min(each)), 1)
        self.threads = max(self.cores_per_gpu // TRIALS_PER_GPU, 1) if self.gpus else 1

    def nodes(self) -> list[dict[str, Any]]:
        return [own for own in self.ray.nodes() if own["Alive"] and own["Resources"].get("CPU")]

    def working_nodes(self) -> list[dict[str, Any]]:
        return [own for own in self.nodes() if own["Resources"].get("GPU") or not self.gpus]

    def room(self) -> tuple[int, int]:
        """The workers and the GPUs that are up."""
        resources = [node["Resources"] for node in self.working_nodes()]
        gpus = min(int(sum(own.get("GPU", 0) for own in resources)), self.gpus)
        workers = sum(int(own["CPU"]) // self.threads for own in resources)
        if self.gpus:
            workers = min(workers, gpus * min(TRIALS_PER_GPU, self.cores_per_gpu))
        return min(workers, self.settings.workers or workers), gpus

    def new_room(self, site: Site) -> tuple[int, int] | None:
        """None if it is too soon to look again. A node that has joined is checked first."""
        if time.monotonic() - self.looked_at < SECONDS_BETWEEN_LOOKS:
            return None
        try:
            self.check_new_nodes(site)
        except UserError as error:
            raise StorageError(str(error)) from None
        self.looked_at = time.monotonic()
        return self.room()

    def check_new_nodes(self, site: Site) -> None:
        new = [node for node in self.working_nodes() if node["NodeID"] not in self.checked]
        self.ask_nodes(new, check_site, site, bool(self.checked))
        self.checked |= {node["NodeID"] for node in new}

    def ask_nodes(self, nodes: list[dict], function: Any, *arguments: Any) -> list[Any]:
        """Those that fail are named, and those that have left are passed over."""
        from ray import exceptions as errors
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        task, answers, faults = self.ray.remote(num_cpus=0, max_retries=0)(function), [], []
        asked = {
            f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})": task.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote(*arguments)
            for node in nodes
        }
        for name, answer in asked.items():
            try:
                answers.append(self.ray.get(answer, timeout=CHECKING_SECONDS))
            except (errors.RayTaskError, errors.GetTimeoutError) as error:
                cause = str(getattr(error, "cause", error)).strip().rpartition("\n")[2]
                faults.append(f"Node {name} cannot take part. {cause}")
            except errors.RayError:
                continue
        if faults:
            raise UserError(some(faults, separator="\n"))
        return answers

    def hardware(self) -> Hardware:
        workers, gpus = self.room()
        return Hardware(
            workers * self.threads,
            gpus,
            workers,
            min(self.ask_nodes(self.working_nodes(), measure_speed), default=1),
        )

    @contextmanager
    def at_work(self, site: Site, backbones: Collection[str]) -> Iterator[Site]:
        """Checks every node, offers them the weights, and asks an autoscaler for the GPUs."""
        from ray.autoscaler.sdk import request_resources

        self.check_new_nodes(site)
        files = {name: weights_file(name) for name in backbones}
        offered = {
            name: (Path(*file.parts[-2:]), partial(received, self.ray.put(file.read_bytes())))
            for name, file in files.items()
        }
        with ExitStack() as stack:
            if self.autoscales:
                request_resources(bundles=[{"GPU": 1}] * self.gpus)
                stack.callback(request_resources, bundles=[])
            yield replace(site, backbones=offered)


def received(reference: Any) -> bytes:
    import ray

    return ray.get(reference)


def check_site(site: Site, patient: bool) -> None:
    site.enter(patient)


@contextmanager
def joined(settings: Settings) -> Iterator[Cluster | None]:
    """None if the search runs on this machine alone."""
    if not (address := settings.address):
        yield None
        return
    if address != "auto":
        refuse_unreachable(address)
    with mock.patch.dict(os.environ, QUIET_RAY):
        import ray

        refuse_second_ray()
        try:
            with mock.patch.object(
                ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False
            ):
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
        except Exception as error:  # Tokens, versions and missing nodes each have a class.
            raise UserError(f"Cannot join the cluster at {address}: {error}") from None
        try:
            yield Cluster(settings)
        finally:
            ray.shutdown()

"""A Ray for one machine, which listens on loopback and contacts nothing."""

import logging
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from oncotune.errors import UserError

# The API server probes cloud metadata addresses, and no setting stops that. The other two only
# cost start-up time here: nothing autoscales, and workers' output is not shown.
UNSTARTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
# A socket's path is limited to about 100 bytes, of which Ray adds about 70.
LONGEST_TEMPORARY_PATH = 16
# Ray remembers its first token for the life of the process.
TOKEN = secrets.token_hex(32)
# Under `uv run`, Ray would otherwise upload the current folder, with any images in it.
QUIET_RAY = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_USAGE_STATS_ENABLED": "0"}


def refuse_second_ray() -> None:
    import ray

    if ray.is_initialized():
        raise UserError("Ray is already running in this process. Call ray.shutdown() first.")


@contextmanager
def private_ray(
    while_starting: Callable[[], object] = lambda: None, **options: Any
) -> Iterator[Path]:
    """Run `ray.init(**options)` privately, and yield a scratch folder that is removed with it.

    `while_starting` is called once Ray is imported, to begin work that can overlap its start.
    """
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this selects loopback.
        **QUIET_RAY,
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": TOKEN,
    }
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, environment))
        import ray
        from ray._private import node, ray_constants

        refuse_second_ray()
        # Ray reads these two variables at import, which the caller may have done already.
        stack.enter_context(
            mock.patch.multiple(
                ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False
            )
        )
        for start in UNSTARTED_PROCESSES:
            stack.enter_context(mock.patch.object(node.Node, start))
        fits = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMPORARY_PATH
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(
                prefix="ot-", dir=None if fits else "/tmp", ignore_cleanup_errors=True
            )
        )
        while_starting()
        ray.init(
            address="local",
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            _temp_dir=scratch,
            **options,
        )
        stack.callback(ray.shutdown)
        yield Path(scratch)

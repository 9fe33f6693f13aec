"""Serves the dashboard: on loopback, or elsewhere behind a login, and contacting nothing."""

import os
import socket
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest import mock

from starlette.middleware import Middleware

from oncotune.bucket import is_bucket
from oncotune.dashboard.guards import guards
from oncotune.errors import UserError
from oncotune.platform.study import Location

OPTIONS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.enableAgentApi": False,
    "server.enableStaticServing": False,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "client.disableDataExport": True,  # It would let a label run as a spreadsheet formula.
    "runner.postScriptGC": False,
    "logger.level": "error",
    "theme.light.primaryColor": "#0072B2",
    "theme.light.sidebar.backgroundColor": "#F3F6F9",
    "theme.dark.primaryColor": "#3F9BD3",
    "theme.baseFontSize": 15,
}


def listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(
            f"Cannot listen on {address}:{port}: {reason}. Try another --port."
        ) from None


def serve_dashboard(folder: Location, *, port: int = 8501, address: str = "127.0.0.1") -> None:
    """Serve the studies in a folder or a bucket, until interrupted. Port 0 takes any free one."""
    place = str(folder) if is_bucket(folder) else str(Path(folder).expanduser().absolute())
    if not is_bucket(place) and not Path(place).is_dir() and not Path(place).parent.is_dir():
        raise UserError(f"There is no folder {place}. Give a study, or a folder of them.")
    if Path(place).is_file():
        raise UserError(f"{place} is a file. Give a study, or a folder of them.")
    middleware = guards(address)
    with listen(address, port) as listener:
        host = f"[{address}]" if ":" in address else address
        print(f"The dashboard is at http://{host}:{listener.getsockname()[1]}", flush=True)
        run(place, listener, middleware)


def run(place: str, listener: socket.socket, middleware: list[Middleware]) -> None:
    import streamlit as st
    import uvicorn
    from streamlit import net_util
    from streamlit.web.bootstrap import load_config_options

    def draw() -> None:
        import_module("oncotune.dashboard.app").draw(place)

    address, port = listener.getsockname()[:2]
    load_config_options(OPTIONS | {"server.address": address, "server.port": port})
    app = st.App(draw, middleware=middleware)
    # The pages' imports overlap the browser's start.
    threading.Thread(target=import_module, args=["oncotune.dashboard.app"], daemon=True).start()
    config = uvicorn.Config(
        app, log_level="error", proxy_headers=False, timeout_graceful_shutdown=1
    )
    # A foreign page's request would make Streamlit ask outside hosts for this one's addresses.
    unasked = dict.fromkeys(("get_internal_ip", "get_external_ip"), lambda: None)
    with mock.patch.multiple(net_util, **unasked), suppress(KeyboardInterrupt):  # type: ignore[call-overload]
        uvicorn.Server(config).run([listener])

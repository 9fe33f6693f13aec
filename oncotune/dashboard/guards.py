"""Who may see the dashboard: this machine's user, or anyone with the password."""

import base64
import os
import secrets
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from oncotune.errors import UserError

PASSWORD, SHORTEST_PASSWORD = "ONCOTUNE_PASSWORD", 12


class Login:
    """HTTP's basic scheme, on every request and socket. Any user name will do."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self.app, self.password = app, os.fsencode(password)

    def admits(self, scope: Scope) -> bool:
        header = dict(scope["headers"]).get(b"authorization", b"").removeprefix(b"Basic ")
        with suppress(ValueError):
            return secrets.compare_digest(
                base64.b64decode(header).partition(b":")[2], self.password
            )
        return False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = PlainTextResponse("Log in.", 401, {"WWW-Authenticate": 'Basic realm="Oncotune"'})
        admitted = scope["type"] == "lifespan" or self.admits(scope)
        await (self.app if admitted else refusal)(scope, receive, send)


class SameUser:
    """Everyone on a shared machine can reach loopback. Linux lists whose each socket is."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    def admits(self, scope: Scope) -> bool:
        ends = [f"{scope[end][1]:04X}" for end in ("client", "server")]
        tables = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
        rows = map(str.split, tables.splitlines())
        owners = {int(row[7]) for row in rows if [row[1][-4:], row[2][-4:]] == ends}
        return owners <= {0, os.getuid()} if owners else not tables

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = PlainTextResponse(f"Another user runs this. They can set {PASSWORD}.", 403)
        harmless = scope["type"] == "lifespan" or scope["path"].startswith("/static/")
        await (self.app if harmless or self.admits(scope) else refusal)(scope, receive, send)


def guards(address: str) -> list[Middleware]:
    try:
        local = ip_address(address).is_loopback
    except ValueError:
        raise UserError(f"Give --address an IP address of this machine, not {address!r}.") from None
    password = os.environ.get(PASSWORD, "")
    if (password or not local) and len(password) < SHORTEST_PASSWORD:
        raise UserError(
            f"Set {PASSWORD} to a password of at least {SHORTEST_PASSWORD} characters. Any address "
            "but loopback needs one, as studies show patients' images. An SSH tunnel is safer."
        )
    # Another site could otherwise point its own name at loopback, and read the pages.
    hosts = ["localhost", "127.0.0.1", "[::1]", address] if local else ["*"]
    login = Middleware(Login, password) if password else Middleware(SameUser)
    return [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), login]

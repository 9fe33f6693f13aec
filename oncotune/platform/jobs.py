"""Searches as Ray jobs, which outlive the laptop. Only the study's settings are sent."""

import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from oncotune.errors import UserError
from oncotune.platform.study import Location
from oncotune.platform.study_file import PATHS, gather, is_study_file, to_settings

TIMEOUT_SECONDS = 30


def token() -> str:
    """Where Ray's own clients look for it."""
    file = os.environ.get("RAY_AUTH_TOKEN_PATH", "~/.ray/auth_token")
    with suppress(OSError):
        return os.environ.get("RAY_AUTH_TOKEN") or Path(file).expanduser().read_text().strip()
    return ""


def ask(address: str, method: str, path: str = "", body: object = None) -> Any:
    if not address.startswith(("http://", "https://")):
        raise UserError("Give --address the Jobs API's URL, like http://127.0.0.1:8265.")
    url, headers = f"{address.rstrip('/')}/api/jobs/{path}", {"Authorization": f"Bearer {token()}"}
    try:
        answer = requests.request(method, url, json=body, headers=headers, timeout=TIMEOUT_SECONDS)
        if answer.ok:
            return answer.json()
    except requests.RequestException as error:
        raise UserError(
            f"No Jobs API answers at {address} ({type(error).__name__}). Is the tunnel open?"
        ) from None
    if answer.status_code in (401, 403):
        raise UserError(f"{address} refused the token. Put the cluster's in RAY_AUTH_TOKEN.")
    cause = answer.text.strip().rpartition("\n")[2]
    raise UserError(f"{address} answered {answer.status_code}: {cause[:300]}")


def submit(
    study_file: Location,
    address: str,
    *,
    out: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, str]:
    """Start a search on a cluster. The data's path, and `out`, are as the cluster sees them."""
    if not is_study_file(file := Path(study_file)):
        raise UserError(f"{file} is not a study file. Write one, with a line like `data: /path`.")
    given = gather(file, overrides or {}) | {"address": "auto"}
    data, out = to_settings(given).data.path, out or f"~/studies/{file.stem}"
    texts = {k: own if k in PATHS else json.dumps(own, default=str) for k, own in given.items()}
    sets = [f"--set={key}={text}" for key, text in texts.items()]
    command = ["exec", "python", "-m", "oncotune", "search", str(data), f"--out={out}", *sets]
    started = ask(address, "POST", body={"entrypoint": shlex.join(command)})
    return {"job": started["submission_id"], "address": address, "out": out}


def job_logs(job: str, address: str) -> dict[str, str]:
    """A job's `state`, and all that it has printed."""
    path = quote(job, safe="")
    state = ask(address, "GET", path)["status"].lower()
    return {"job": job, "state": state, "logs": ask(address, "GET", f"{path}/logs")["logs"]}


def stop_job(job: str, address: str) -> bool:
    """Whether it was still running. Submitting the same study again resumes it."""
    return ask(address, "POST", f"{quote(job, safe='')}/stop")["stopped"]

"""The report, the server's guards, and what a study holds of its patients."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection

import psutil
import pytest
import requests

import oncotune
from tests.dashboard.conftest import MARKUP, Page, search
from tests.platform.test_privacy import GUARD


@contextmanager
def dashboard(folder, *options, **keywords):
    command = [sys.executable, "-m", "oncotune", "dashboard", folder, "--port", "0", *options]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, **keywords) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def handshake(url, **headers):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    connection = HTTPConnection(url.removeprefix("http://"))
    headers |= upgrade | {"Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg=="}
    connection.request("GET", "/_stcore/stream", headers=headers)
    return connection.getresponse().status


def test_the_server_stays_on_loopback_and_turns_foreign_pages_away(studies, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("CONTACTS", str(tmp_path / "contacts"))
    with dashboard(studies) as (server, url):
        assert requests.get(url).ok and handshake(url, Origin=url) == 101
        assert handshake(url, Origin="http://elsewhere.invalid") == 403
        assert requests.get(url, headers={"Host": "elsewhere.invalid"}).status_code == 400
        assert {socket.laddr.ip for socket in server.net_connections()} == {"127.0.0.1"}
    assert (tmp_path / "contacts.guarded").exists() and not (tmp_path / "contacts").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as another user.")
def test_another_user_of_the_machine_is_turned_away(studies):
    with dashboard(studies) as (_, url):
        assert handshake(url, Origin=url) == 101
        os.seteuid(65534)
        try:
            assert handshake(url, Origin=url) == 403
            assert handshake(url, Origin=url, **{"X-Forwarded-For": "127.0.0.1"}) == 403
        finally:
            os.seteuid(0)
    assert not (studies / "classes").stat().st_mode & 0o007


def test_a_password_guards_every_request_and_socket(studies, monkeypatch):
    monkeypatch.setenv("ONCOTUNE_PASSWORD", "twelve:letters")
    with dashboard(studies) as (_, url):
        assert requests.get(url).status_code == handshake(url) == 401
        assert requests.get(url, auth=("me", "twelve:letterz")).status_code == 401
        assert requests.get(url, headers={"Authorization": "Basic ="}).status_code == 401
        admitted = requests.get(url, auth=("me", "twelve:letters"))
        assert admitted.ok
        assert handshake(url, Authorization=admitted.request.headers["Authorization"]) == 101


def test_another_address_is_refused_without_a_password(command, tmp_path, monkeypatch):
    monkeypatch.setattr("oncotune.dashboard.server.listen", pytest.fail)
    code, _, error = command("dashboard", tmp_path, "--address", "0.0.0.0")
    assert code == 2 and "ONCOTUNE_PASSWORD" in error


def test_a_report_is_self_contained_and_has_images_only_on_request(studies, command, tmp_path):
    out, named = tmp_path / "report.html", [studies / own for own in ("classes", "random", "masks")]

    def body(*options):
        assert command("report", *named, "--out", out, *options)[0] == 0
        return out.read_text().partition("<main>")[2]

    plain = body()
    assert (
        f"{oncotune.best(named[0])['test']['auc']:.3f}" in plain and "Paired differences" in plain
    )
    assert plain.count("Plotly.newPlot") > 12 and MARKUP not in plain
    assert not re.search(r"""<\w+[^>]* (src|href)=["']|\.png|p00\d\d""", plain)
    assert str(studies) not in plain
    assert body("--images").count('<img src="data:') > 16
    out.write_text("mine")
    assert command("report", *named, "--out", out)[0] == 2 and out.read_text() == "mine"


def test_one_setting_leaves_out_names_ids_and_pictures(scans, tmp_path):
    folder, settings = tmp_path / "study", {"system": "shadows", "keep_cases": False}
    search(scans, folder, trials=1, **settings)
    study = search(scans, folder, trials=2, **settings)
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert not re.search(rb"\.png|\.jpg|p00\d\d", stored) and len(study.trials) == 2
    assert (
        len({row["group"] for row in json.loads((folder / "split.json").read_text())["samples"]})
        == 15
    )
    assert all("keep_cases" in Page(folder, name).text for name in ("masks", "data"))

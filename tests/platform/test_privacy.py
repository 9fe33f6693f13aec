"""A search listens on loopback only, and contacts nothing."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address

import psutil
import pytest

import oncotune

# Every Python process of the search loads this. It notes addresses, and refuses foreign ones.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1]
        if "get" in event or isinstance(address, tuple):
            host = address[0] if isinstance(address, tuple) else address
            if host not in ("localhost", "127.0.0.1", "::1"):
                with open(os.environ["CONTACTS"], "a") as log:
                    print(host, file=log)
                raise OSError("refused")

sys.addaudithook(guard)
with open(os.environ["CONTACTS"] + ".guarded", "a") as log:
    print(os.getpid(), file=log)
"""


def is_loopback(host):
    address = ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_every_socket_of_a_search_is_on_loopback(toy_data, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    contacts, listening, peers = tmp_path / "contacts", set(), set()
    paths = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    environment = os.environ | {"PYTHONPATH": paths, "CONTACTS": str(contacts)}
    command = ["search", toy_data, "--out", tmp_path / "study", "--system", "toy", "--trials", "2"]
    command += ["--set", "space.pause=0.4"]
    with psutil.Popen([sys.executable, "-m", "tests.toys", *command], env=environment) as search:
        while search.returncode is None:
            with suppress(psutil.Error):
                for process in [search, *search.children(recursive=True)]:
                    for socket in process.net_connections():
                        (peers if socket.raddr else listening).add(socket.raddr or socket.laddr)
            with suppress(subprocess.TimeoutExpired):
                search.communicate(timeout=0.2)
    assert search.returncode == 0
    assert len(listening) >= 4 and all(is_loopback(host) for host, _ in listening | peers)
    assert len(contacts.with_suffix(".guarded").read_text().split()) >= 3
    assert not contacts.exists()


@pytest.mark.full
def test_no_system_call_of_the_demo_names_a_foreign_address(tmp_path):
    """Sees Ray's compiled servers too. The namespace has a LAN address, and no route out."""
    (tmp_path / "study.yaml").write_text("data: unused.csv")
    oncotune.fetch(tmp_path / "study.yaml")
    script = (
        "ip link set lo up && ip address add 192.0.2.7/32 dev lo && "
        'strace -f --seccomp-bpf -o trace -e trace=bind,connect,sendto,sendmsg,sendmmsg "$@"'
    )
    demo = [sys.executable, "-m", "oncotune", "demo", "--trials", "2"]
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
    subprocess.run([*isolated, *demo], cwd=tmp_path, check=True, timeout=600)
    trace = (tmp_path / "trace").read_text(errors="replace")
    hosts = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace)
    assert len(hosts) > 10
    assert {host for host in hosts if not is_loopback(host)} == set()

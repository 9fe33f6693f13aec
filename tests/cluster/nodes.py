"""A Ray cluster on this machine. Each node has a network namespace of its own, with no route out.

It needs root. The workers see neither the dataset nor the pretrained weights.
"""

import json
import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub.constants import HF_HOME

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".venv" / "tools"
HOSTS = {"head": "192.0.2.1", "first": "192.0.2.2", "second": "192.0.2.3"}
ADDRESS, JOBS, S3 = f"{HOSTS['head']}:6379", "http://127.0.0.1:8265", f"{HOSTS['head']}:8333"
# A silent node is given up after seconds, and not after a minute.
IMPATIENT = {"initial_delay_ms": 0, "period_ms": 1000, "timeout_ms": 3000, "failure_threshold": 3}


def ip(*arguments):
    return subprocess.check_output(["ip", *arguments], text=True)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return found


class Nodes:
    def __init__(self, scratch, hidden, jobs):
        self.scratch, self.hidden, self.jobs = scratch, hidden, jobs
        self.spaces = {name: f"{scratch.name}-{name}" for name in HOSTS}
        # With this file in its home, a head does not look for cloud metadata.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | {
            "HOME": str(scratch),
            "HF_HOME": HF_HOME,
            "HF_HUB_OFFLINE": "1",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{ROOT}:{TOOLS / 'jobs'}" if jobs else str(ROOT),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            **{f"RAY_health_check_{name}": str(value) for name, value in IMPATIENT.items()},
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }

    def wire(self):
        for space in self.spaces.values():
            ip("netns", "add", space)
            ip("-n", space, "link", "set", "lo", "up")
        head = self.spaces["head"]
        ip("-n", head, "link", "add", "lan", "type", "bridge")
        for name, space in self.spaces.items():
            if name != "head":
                ip("-n", head, "link", "add", name, "type", "veth", "peer", "lan", "netns", space)
                ip("-n", head, "link", "set", name, "master", "lan", "up")
            ip("-n", space, "address", "add", f"{HOSTS[name]}/24", "dev", "lan")
            ip("-n", space, "link", "set", "lan", "up")

    def spawn(self, node, *command, **options):
        inside = ["ip", "netns", "exec", self.spaces[node], *map(str, command)]
        return subprocess.Popen(inside, env=self.environment, text=True, **options)

    def oncotune(self, *arguments):
        """Starts the command on the head, with the toy systems."""
        command = sys.executable, "-m", "tests.toys", *arguments
        return self.spawn("head", *command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, *arguments):
        with self.oncotune(*arguments) as command:
            try:
                printed, errors = command.communicate(timeout=400)
            finally:
                command.kill()
        return command.returncode, printed, errors

    def result(self, *arguments):
        code, printed, errors = self.finish(*arguments, "--json")
        assert code == 0, errors
        return json.loads(printed)

    def _ray_start(self, node, before, *options):
        options += f"--node-ip-address={HOSTS[node]}", "--object-store-memory=300000000"
        script = f"{before} exec {shlex.join(['ray', 'start', *options])}"
        with (self.scratch / f"{node}.log").open("w") as log:
            own = "unshare", "--mount", "--uts", "sh", "-ec", f"hostname {node}; {script}"
            return self.spawn(node, *own, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def start_head(self):
        options = "--head", "--num-cpus=0", f"--temp-dir={self.scratch}/ray"
        started = self._ray_start("head", "", *options, f"--include-dashboard={self.jobs}")
        assert started.wait() == 0, (self.scratch / "head.log").read_text()

    def start_workers(self, *names, hidden=(), cores=1, pinned=False):
        starting = []
        for name in names:
            private = [*self.hidden, *hidden, HF_HOME, self.scratch / "ray"]
            script = "".join(f"mount -t tmpfs none {shlex.quote(str(own))}; " for own in private)
            script += f"export XDG_CACHE_HOME={self.scratch}/{name}-cache; "
            if pinned:
                core = sorted(os.sched_getaffinity(0))[list(HOSTS).index(name) - 1]
                script += f"taskset -cp {core} $$; "
            options = f"--address={ADDRESS}", f"--num-cpus={cores}"
            starting.append(self._ray_start(name, script, *options))
        for name, started in zip(names, starting, strict=True):
            assert started.wait() == 0, (self.scratch / f"{name}.log").read_text()

    def start_bucket(self):
        """Gives the server's process, and a study's address."""
        (data := self.scratch / "bucket").mkdir()
        options = f"-dir={data}", f"-ip={HOSTS['head']}", "-s3", "-master.volumeSizeLimitMB=64"
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        server = self.spawn("head", TOOLS / "bin" / "weed", "server", *options, cwd=data, **quiet)
        query = f"?endpoint_override={S3}&scheme=http&region=here"
        make = (
            "import sys; from pyarrow.fs import FileSystem as F; s, _ = F.from_uri(sys.argv[1]); "
            "s.create_dir('studies'); s.open_output_stream('studies/ready').write(b'1' * 9999)"
        )
        address = f"s3://studies/first{query}"
        creating = sys.executable, "-c", make, f"{address}&allow_bucket_creation=true"
        wait_until(lambda: self.spawn("head", *creating, **quiet).wait() == 0)
        return server, address

    def processes(self, node):
        return [int(own) for own in ip("netns", "pids", self.spaces[node]).split()]

    def kill(self, node):
        while processes := self.processes(node):
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)

    def link(self, node, state):
        ip("-n", self.spaces["head"], "link", "set", node, state)


@contextmanager
def cluster(hidden=(), jobs=False):
    """With its head started. Ray's sockets need a short path."""
    scratch = Path(tempfile.mkdtemp(prefix="ot", dir="/tmp"))
    nodes = Nodes(scratch, hidden, jobs)
    try:
        nodes.wire()
        nodes.start_head()
        yield nodes
    finally:
        for name, space in nodes.spaces.items():
            with suppress(subprocess.CalledProcessError):
                nodes.kill(name)
                ip("netns", "delete", space)
        shutil.rmtree(scratch, ignore_errors=True)

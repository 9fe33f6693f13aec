import subprocess
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


def test_the_launcher_file_meets_rays_schema_and_opens_no_port():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(YAML(typ="safe").load(ROOT / "cluster.yaml"))
    validate_config(config)
    # Without these, Ray makes a group that opens SSH to every address.
    assert all(
        own["node_config"]["SecurityGroupIds"] for own in config["available_node_types"].values()
    )
    assert config["auth_mode"] == "token" and "0.0.0.0" not in str(config)
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())


def test_the_other_examples_parse():
    for script in "own-machines.sh", "slurm.sbatch":
        subprocess.run(["bash", "-n", ROOT / "examples" / "clusters" / script], check=True)
    kuberay = YAML(typ="safe").load(ROOT / "examples" / "clusters" / "kuberay.yaml")
    assert f"ray=={kuberay['spec']['rayVersion']}\n" in (ROOT / "requirements.lock").read_text()

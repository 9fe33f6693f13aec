"""Each mistake exits 2 before Ray starts, names its cause, and writes nothing."""

import pytest

from oncotune.platform import launch


@pytest.fixture
def refused(toy_data, tmp_path, command, monkeypatch):
    monkeypatch.setattr(launch, "private_ray", lambda **options: pytest.fail("Ray was started"))

    def run(*options, data=toy_data, out=tmp_path / "study"):
        before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        code, _, errors = command("search", data, "--out", out, *options)
        assert code == 2 and "Traceback" not in errors
        assert {p: p.is_file() and p.read_bytes() for p in tmp_path.rglob("*")} == before
        return errors

    return run


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--searcher", "aquilla"], "Did you mean 'aquila'"),
        (["--system", "transfers"], "Did you mean 'transfer'"),
        (["--time", "soon"], "like 90s"),
        (["--trials", "0"], "trials cannot be 0"),
        (["--set", "trails=3"], "Did you mean 'trials'"),
        (["--set", "seed"], "key=value"),
        (["--set", "metric=dice"], "auc"),
        (["--set", "space.epoch=3"], "Did you mean 'epochs'"),
        (["--set", "space.epochs=2.5"], "space.epochs cannot be 2.5"),
        (["--set", "space.dropout={low: 0.4, high: 0.1}"], "low below high"),
        (["--set", "space.backbone=resnet19"], "Did you mean 'resnet18'"),
        (["--set", "space.features=resnet18@9999"], "1024"),
        (["--set", "start_from=nowhere"], "no study in"),
        (["--searcher", "optuna", "--set", "swarm.published=true"], "not a swarm"),
        (["--searcher", "chicken", "--set", "swarm.population=4"], "at least 6"),
    ],
)
def test_a_wrong_setting(refused, options, named):
    assert named in refused(*options)


def test_a_missing_path(refused, tmp_path):
    assert "nowhere.csv" in refused(data=tmp_path / "nowhere.csv")


def test_a_class_too_small_to_split(refused, toy_data):
    toy_data.write_text(toy_data.read_text().replace("\n0.png,dim", "\n0.png,cyst"))
    assert "'cyst'" in refused()


def test_unreadable_images(refused, toy_data):
    (toy_data.parent / "3.png").write_text("not an image")
    scan = toy_data.parent / "4.png"
    scan.write_bytes(scan.read_bytes()[:200])
    errors = refused()
    assert "3.png" in errors and "4.png" in errors


def test_a_folder_that_holds_other_files(refused, toy_data):
    assert "is not a study" in refused(out=toy_data.parent)
    assert "is a file" in refused(out=toy_data)


def test_weights_that_cannot_be_downloaded(refused, monkeypatch, tmp_path_factory):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", tmp_path_factory.mktemp("hub"))
    errors = refused()
    assert "timm/convnext_atto" in errors and "oncotune fetch" in errors


def test_a_study_file_that_is_not_yaml(refused, tmp_path):
    (tmp_path / "study.yaml").write_text("data: manifest.csv\nspace: [unclosed\n")
    assert "of " + str(tmp_path / "study.yaml") in refused(data=tmp_path / "study.yaml")

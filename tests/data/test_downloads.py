import hashlib
import io
import stat
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from oncotune.data import downloads
from oncotune.data.downloads import Download, download_dataset, find_download
from oncotune.errors import UserError
from tests.data.making import class_folders, listed


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def serve(tmp_path_factory, monkeypatch):
    """Publishes bytes on a loopback server, as the only dataset that there is."""
    folder = tmp_path_factory.mktemp("served")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def publish(content, name="set.zip", promised=None):
            (folder / "set.zip").write_bytes(content)
            checksum = f"sha256:{hashlib.sha256(promised or content).hexdigest()}"
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            download = Download(url, checksum, name, "Someone et al. (2020).")
            monkeypatch.setattr(downloads, "DOWNLOADS", {"my-set": download})
            return download

        yield publish
        server.shutdown()


def test_a_dataset_arrives_with_progress_and_its_citation_once(serve, tmp_path):
    files = class_folders(tmp_path / "source").rglob("*.png")
    content = zipped({f"Set/{file.parent.name}/{file.name}": file.read_bytes() for file in files})
    download, folder, steps = serve(content), tmp_path / "new" / "set", []
    download_dataset(download, folder, lambda *step: steps.append(step))
    assert steps[-1] == (len(content), len(content))
    assert len(listed(folder).samples) == 10
    assert "Someone et al." in (folder / "CITATION.txt").read_text()
    assert list(folder.parent.iterdir()) == [folder]
    download_dataset(download, folder, lambda *step: pytest.fail("Downloaded twice"))


LINK = zipfile.ZipInfo("link")
LINK.external_attr = stat.S_IFLNK << 16


@pytest.mark.parametrize(
    ("members", "options", "cause"),
    [
        ({"a": "a"}, {"promised": b"other"}, "does not match its checksum"),
        ({"a": "a"}, {"name": "absent.zip"}, "Cannot download.*404"),
        ({"../out.txt": "a"}, {}, "points outside"),
        ({LINK: "../out.txt"}, {}, "points outside"),
        ({"large": "a" * 101}, {}, "unpacks to over 100 bytes"),
    ],
)
def test_a_bad_download_leaves_nothing(serve, tmp_path, monkeypatch, members, options, cause):
    monkeypatch.setattr(downloads, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match=cause):
        download_dataset(serve(zipped(members), **options), tmp_path / "set", lambda *step: None)
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_left_alone(serve, tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(UserError, match=r"holds other files \(mine\.txt\)"):
        download_dataset(serve(zipped({"mine.txt": "a"})), tmp_path, lambda *step: None)


def test_names_are_matched_loosely_and_listed_when_wrong():
    assert find_download("BUSBRA")[0] == "bus-bra"
    with pytest.raises(UserError, match="breastmnist, busi, bus-bra"):
        find_download("mias")


def test_the_command_downloads_cites_and_says_what_is_next(serve, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("oncotune.cli.progress.SECONDS_BETWEEN_LINES", 0)
    serve(zipped({"a.txt": "a"}))
    code, output, errors = command("fetch", "my-set")
    assert (code, (tmp_path / "data" / "my-set" / "a.txt").read_text()) == (0, "a")
    assert "Someone et al." in output and f"oncotune check {tmp_path}/data/my-set" in output
    assert "Downloading: 100%" in errors

"""Downloads the public datasets that need no registration."""

import stat
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from oncotune.data.survey import Progress
from oncotune.errors import UserError, some, unknown

RECEIPT = "CITATION.txt"
MOST_UNPACKED_BYTES = 20_000_000_000
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str
    file: str
    citation: str

    @property
    def receipt(self) -> str:
        return f"{self.citation}\n\nFrom {self.url}\nChecksum {self.checksum}\n"


DOWNLOADS = {
    "breastmnist": Download(
        "https://zenodo.org/records/10519652/files/breastmnist.npz?download=1",
        "md5:750601b1f35ba3300ea97c75c52ff8f6",
        "breastmnist.npz",
        "Yang et al., MedMNIST v2, Scientific Data 10:41 (2023). CC BY 4.0. Its images are BUSI's: "
        "Al-Dhabyani et al., Data in Brief 28:104863 (2020).",
    ),
    "busi": Download(
        "https://scholar.cu.edu.eg/Dataset_BUSI.zip",
        "sha256:b2ce09f6063a31a73f628b6a6ee1245187cbaec225e93e563735691d68654de7",
        "Dataset_BUSI.zip",
        "Al-Dhabyani et al., Dataset of breast ultrasound images, Data in Brief 28:104863 (2020).",
    ),
    "bus-bra": Download(
        "https://zenodo.org/records/8231412/files/BUSBRA.zip?download=1",
        "sha256:ba3e6ed19cc37c682d8d39e25435bbf8a555a12cb7e641b5f2117685c95580ff",
        "BUSBRA.zip",
        "Gomez-Flores et al., BUS-BRA, Medical Physics (2024).",
    ),
}


@dataclass
class Meter:
    """The progress bar that pooch expects."""

    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, more: int) -> None:
        self.done += more
        self.progress(min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def find_download(name: str) -> tuple[str, Download]:
    for known, download in DOWNLOADS.items():
        if known.replace("-", "") == name.casefold().replace("-", "").replace("_", ""):
            return known, download
    raise UserError(f"{unknown('dataset', name, DOWNLOADS)} For weights, give a study's YAML file.")


def retrieve(download: Download, folder: Path, progress: Progress) -> Path:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(Meter(progress), 2**16, timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(download.url, download.checksum, download.file, folder, None, downloader)
    except requests.RequestException as error:
        cause = f"Cannot download {download.url}: {error}."
    except ValueError:
        cause = f"What {download.url} sent does not match its checksum, so it was deleted."
    else:
        return folder / download.file
    raise UserError(
        f"{cause} Try again, or get the dataset from its publisher and give its folder."
    )


def unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as members:
        for member in members.infolist():
            path = PureWindowsPath(member.filename)  # Knows both separators, and drives.
            if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
                raise UserError(
                    f"{archive.name} holds {member.filename!r}, which points outside its folder, "
                    "so nothing was unpacked. Tell its publisher."
                )
        if sum(member.file_size for member in members.infolist()) > MOST_UNPACKED_BYTES:
            raise UserError(f"{archive.name} unpacks to over {MOST_UNPACKED_BYTES:,} bytes.")
        members.extractall(folder)


def download_dataset(download: Download, folder: Path, progress: Progress) -> None:
    """The folder appears whole or not at all. One that is already complete is left as it is."""
    try:
        if (folder / RECEIPT).is_file() and (folder / RECEIPT).read_text() == download.receipt:
            return
        if folder.exists() and (held := sorted(path.name for path in folder.iterdir())):
            raise UserError(f"{folder} holds other files ({some(held)}). Give --out a new folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
            draft = Path(scratch, "dataset")
            file = retrieve(download, draft, progress)
            if file.suffix == ".zip":
                unpack(file.rename(Path(scratch, file.name)), draft)
            (draft / RECEIPT).write_text(download.receipt)
            draft.replace(folder)
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from None

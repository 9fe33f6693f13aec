"""A folder in object storage. All else works on a private local copy of the parts that it needs."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from oncotune.errors import StorageError, UserError
from oncotune.files import UNFINISHED, cache_folder, make_private

# How long a search waits for a bucket that has stopped answering.
PATIENCE_SECONDS = 120


def is_bucket(location: object) -> bool:
    return "://" in str(location)


def local_stamp(file: Path) -> tuple[int, int]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns


class Bucket:
    """Paths are those of the copy, under `folder`."""

    def __init__(self, address: str, patient: bool = False) -> None:
        from pyarrow import fs

        self.address, self.patient = address, patient
        self.system, root = self._ask(lambda: fs.FileSystem.from_uri(address))
        self.root = PurePosixPath(root)
        make_private(copies := cache_folder("buckets"))
        self._scratch = tempfile.TemporaryDirectory(dir=copies)
        self.folder = Path(self._scratch.name, self.root.name)
        self._pulled: dict[Path, tuple[int, int]] = {}
        self._pushed: dict[Path, tuple[int, int]] = {}

    def _ask[Answer](self, request: Callable[[], Answer]) -> Answer:
        """A bucket that never answered is a mistake, and one that stops may come back."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return request()
            except (OSError, ValueError) as error:
                cause = f"Cannot use {self.address.partition('?')[0]}: {error}."
                if not self.patient:
                    raise UserError(f"{cause} Check the address and your credentials.") from None
                if time.monotonic() > deadline:
                    raise StorageError(cause) from None
            time.sleep(1)

    def _remote(self, path: Path) -> str:
        return str(self.root / path.relative_to(self.folder))

    def files(self, path: Path) -> dict[Path, Any]:
        """pyarrow's facts about the file that `path` stands for, or about all under it."""
        from pyarrow import fs

        found = [self._ask(lambda: self.system.get_file_info(self._remote(path)))]
        if found[0].type == fs.FileType.Directory:
            under = fs.FileSelector(found[0].path, allow_not_found=True, recursive=True)
            found = self._ask(lambda: self.system.get_file_info(under))
        names = {
            PurePosixPath(own.path).relative_to(self.root): own for own in found if own.is_file
        }
        return {self.folder / name: own for name, own in names.items() if ".." not in name.parts}

    def read(self, path: Path) -> bytes | None:
        def request() -> bytes | None:
            try:
                with self.system.open_input_stream(self._remote(path), compression=None) as stream:
                    return stream.read()
            except FileNotFoundError:
                return None

        return self._ask(request)

    def write(self, path: Path, content: bytes) -> None:
        def request() -> None:
            if self.system.type_name == "local":  # Buckets have no folders to make.
                self.system.create_dir(self._remote(path.parent))
            with self.system.open_output_stream(self._remote(path), compression=None) as stream:
                stream.write(content)

        self._ask(request)

    def pull(self, path: Path) -> None:
        """Copies only what has changed."""
        for local, remote in self.files(path).items():
            stamp = remote.size, remote.mtime_ns
            if self._pulled.get(local) != stamp and (content := self.read(local)) is not None:
                local.parent.mkdir(parents=True, exist_ok=True)
                draft = local.with_name(local.name + UNFINISHED)
                draft.write_bytes(content)
                draft.replace(local)
                self._pulled[local], self._pushed[local] = stamp, local_stamp(local)

    def push(self, path: Path) -> None:
        """Copies only what has changed, in the order of the names."""
        for local in sorted(own for own in (path, *path.rglob("*")) if own.is_file()):
            if self._pushed.get(local) != (stamp := local_stamp(local)):
                self.write(local, local.read_bytes())
                self._pushed[local] = stamp

    def discard_copy(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        for known in self._pulled, self._pushed:
            for local in [own for own in list(known) if own.is_relative_to(folder)]:
                del known[local]

    def remove(self, path: Path) -> None:
        def request() -> None:
            kind = self.system.get_file_info(remote := self._remote(path))
            if kind.is_file:
                self.system.delete_file(remote)
            elif kind.type.name == "Directory":
                self.system.delete_dir(remote)

        self._ask(request)
        self.discard_copy(path)

    def address_of(self, folder: Path) -> str:
        base, mark, options = self.address.partition("?")
        return "/".join([base.rstrip("/"), *folder.relative_to(self.folder).parts]) + mark + options

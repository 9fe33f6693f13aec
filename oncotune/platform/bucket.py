"""A study in object storage. All else works on a private local copy of the parts that it needs."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from oncotune.errors import UserError
from oncotune.files import UNFINISHED, cache_folder, make_private
from oncotune.platform.journal import HEADER, LOCK

# A search renews its lock far more often than this.
LEASE_SECONDS = 30


def is_bucket(location: object) -> bool:
    return "://" in str(location)


class Bucket:
    def __init__(self, address: str) -> None:
        from pyarrow import fs

        self.address = address
        with self._explained():
            self.system, root = fs.FileSystem.from_uri(address)
        self.root = PurePosixPath(root)
        make_private(copies := cache_folder("buckets"))
        self._scratch = tempfile.TemporaryDirectory(dir=copies)
        self.folder = Path(self._scratch.name, self.root.name)
        self._copied: dict[Path, tuple[int, int]] = {}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot use {self.address.partition('?')[0]}: {error}. "
                "Check the address and your credentials."
            ) from None

    def _remote(self, path: Path) -> str:
        return str(self.root / path.relative_to(self.folder))

    def _files(self, path: Path) -> list[Any]:
        """The file that `path` stands for, or all under it."""
        from pyarrow import fs

        own = self.system.get_file_info(self._remote(path))
        if own.is_file:
            return [own]
        under = fs.FileSelector(own.path, allow_not_found=True, recursive=True)
        return [file for file in self.system.get_file_info(under) if file.is_file]

    def listing(self, folder: Path) -> set[str]:
        with self._explained():
            files, remote = self._files(folder), self._remote(folder)
        return {PurePosixPath(file.path).relative_to(remote).parts[0] for file in files}

    def pull(self, path: Path) -> None:
        """Copies only what has changed."""
        with self._explained():
            for file in self._files(path):
                name = PurePosixPath(file.path).relative_to(self.root)
                local, stamp = self.folder / name, (file.size, file.mtime_ns)
                if self._copied.get(local) != stamp and ".." not in name.parts:
                    local.parent.mkdir(parents=True, exist_ok=True)
                    draft = local.with_name(local.name + UNFINISHED)
                    with self.system.open_input_stream(file.path, compression=None) as stream:
                        draft.write_bytes(stream.read())
                    draft.replace(local)
                    self._copied[local] = stamp

    def is_being_written(self) -> bool:
        with self._explained():
            lock = self.system.get_file_info(self._remote(self.folder / LOCK))
        return bool(lock.size) and time.time() - lock.mtime_ns / 1e9 < LEASE_SECONDS

    def studies(self) -> list[str]:
        """The addresses of those at or under this one."""
        with self._explained():
            paths = (PurePosixPath(file.path) for file in self._files(self.folder))
        inner = sorted(path.parent.relative_to(self.root) for path in paths if path.name == HEADER)
        base, mark, options = self.address.partition("?")
        return ["/".join([base.rstrip("/"), *own.parts]) + mark + options for own in inner]

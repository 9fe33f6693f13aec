"""The files under a dataset's folder, and which of them a table's cell means."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from oncotune.data.arrays import archive_of
from oncotune.data.images import is_image
from oncotune.data.sample import gather
from oncotune.errors import UserError, some

MOST_FILES = 1_000_000
STRAY = re.compile(r"\..*|~\$.*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini|DICOMDIR|Icon\r", re.I)
MASK_WORD = r"masks?|gt|seg|segmentations?|ground[ _-]?truths?"
# Not Dataset_BUSI_with_GT, which holds the images too.
MASK_FOLDER = re.compile(
    rf"(?:(.*)(?<!with)(?<!\Wand)(?<!_and)[ _-])?(?:{MASK_WORD}|labels?|annotations?)", re.I
)
MASK_STEM = re.compile(rf"(.+?)[ _.-](?:{MASK_WORD})(?:[ _-]?\d+)?|mask[ _-](.+)", re.I)
ABSOLUTE = re.compile(r"/|[a-z]:/", re.I)


def fold(text: str) -> str:
    """Windows ignores case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def shared_start(paths: Sequence[Sequence[str]]) -> int:
    """How many leading folders the paths have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def refuse_folder(error: OSError) -> None:
    raise UserError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")


def walk(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root, onerror=refuse_folder, followlinks=True):
        here = Path(folder)
        loops = here.is_symlink() and any(map(here.samefile, here.parents))
        if loops or (here != root and "study.json" in names):
            inner.clear()
            continue
        inner[:] = [name for name in inner if not STRAY.fullmatch(name)]
        yield from (here / name for name in names if not STRAY.fullmatch(name))


class Tree:
    """Listed on first use: a table with exact paths may sit in a vast folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")  # noqa: PTH118

    @cached_property
    def files(self) -> list[Path]:
        files = []
        for file in walk(self.root):
            files.append(file)
            if len(files) > MOST_FILES:
                raise UserError(
                    f"{self.root} is over the limit of {MOST_FILES:,} files. "
                    "Give a folder that holds only the dataset."
                )
        return sorted(files, key=str)

    @cached_property
    def images(self) -> list[Path]:
        """Scans and masks."""
        return [file for file in self.files if is_image(file)]

    def name(self, file: Path) -> str:
        text = str(file)
        if text.startswith(self._prefix):  # Far quicker than relpath.
            return text.removeprefix(self._prefix)
        return os.path.relpath(file, self.root)

    def folders(self, file: Path) -> list[str]:
        return self.name(file).split("/")[:-1]

    @cached_property
    def masks(self) -> set[Path]:
        folders = [self.folders(file) for file in self.images]
        wrappers = shared_start(folders)  # They hold everything, whatever they are called.
        return {
            file
            for file, own in zip(self.images, folders, strict=True)
            if MASK_STEM.fullmatch(file.stem) or any(map(MASK_FOLDER.fullmatch, own[wrappers:]))
        }

    @cached_property
    def scans(self) -> list[Path]:
        return [file for file in self.images if file not in self.masks]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_stem = gather(self.images, lambda file: fold(file.stem))
        return by_stem | gather(self.images, lambda file: fold(file.name))

    def literal(self, written: str) -> Path:
        return Path(os.path.normpath(self.root / written.replace("\\", "/")))

    def locate(self, written: str, mask: bool = False, hints: Collection[str] = ()) -> Path:
        """The file that a cell means. If there is none, the path as written, for the audit to name.

        Among files of one name, those in a folder named in `hints` (the row's label, say) win.
        """
        literal = self.literal(written)
        if literal.is_file() or archive_of(literal):
            return literal
        text = written.replace("\\", "/")
        parts = text.split("/")
        # A path from another machine often ends in one that is right here.
        endings = (self.literal("/".join(parts[start:])) for start in range(1, len(parts) - 1))
        if moved := next(filter(Path.is_file, endings), None):
            return moved
        *folders, name = [part for part in PurePosixPath(fold(text)).parts if part != ".."] or [""]
        shared = {}
        for file in self._by_name.get(name, ()):
            own = [fold(folder) for folder in self.folders(file)]
            depth = shared_start([own[::-1], folders[::-1]])
            # Another machine's path may start anywhere, but benign/1.png is not malignant/1.png.
            if depth == min(len(own), len(folders)) or ABSOLUTE.match(text):
                hinted = sum(fold(hint) in own for hint in hints)
                shared[file] = depth, (file in self.masks) == mask, hinted
        best = max(shared.values(), default=None)
        found = [file for file, fit in shared.items() if fit == best]
        if len(found) > 1:
            raise UserError(
                f"{written!r} could be {some(map(self.name, found), separator=' or ')}. "
                "Write more of its path in the table, or remove the spare files."
            )
        return found[0] if found else literal

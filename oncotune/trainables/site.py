"""What a worker needs of the search that it joins, and proof that it can work for it."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oncotune.bucket import Bucket, is_bucket
from oncotune.errors import UserError, some
from oncotune.files import cache_folder, make_private
from oncotune.trainables.cache import versions
from oncotune.trainables.networks import pretrained


@dataclass(frozen=True)
class Site:
    place: str
    """The study, as its user names it."""
    lock: Path
    """In the driver's folder for the study."""
    token: str
    """What the lock holds. A worker that reads this sees the driver's own storage."""
    versions: Mapping[str, str] = field(default_factory=versions)
    backbones: Mapping[str, tuple[Path, Callable[[], bytes]]] = field(default_factory=dict)
    """Each one's file with its revision's folder, and a way to get its content."""

    def enter(self, patient: bool = False) -> Bucket | None:
        """Gives the study's bucket, if it is in one."""
        pairs = ((name, own, self.versions[name]) for name, own in versions().items())
        if odd := [f"{name} is {own}, not {ours}" for name, own, ours in pairs if own != ours]:
            raise UserError(f"There, {some(odd)}. Install the driver's versions on every node.")
        bucket = Bucket(self.place, patient) if is_bucket(self.place) else None
        if bucket:
            lock = bucket.read(bucket.folder / self.lock.name)
        else:
            lock = self.lock.read_bytes() if os.access(self.lock, os.R_OK | os.W_OK) else None
        if not (lock or b"").startswith(self.token.encode()):
            raise UserError(
                f"It cannot see and write {self.place}. Give --out a shared path or a bucket."
            )
        return bucket

    def receive_backbones(self) -> None:
        """They stay in the node's cache, so only its first worker fetches them."""
        for name, (file, fetch) in self.backbones.items():
            make_private(folder := cache_folder("pretrained"))
            pretrained.RECEIVED[name] = kept = folder / name.replace("/", "--") / file
            if not kept.exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    (draft := Path(scratch, file.name)).write_bytes(fetch())
                    draft.replace(kept)

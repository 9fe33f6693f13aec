"""The right to write a study, which one search has at a time. The lock holds its token."""

import fcntl
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oncotune.bucket import Bucket
from oncotune.errors import StorageError, UserError
from oncotune.platform.journal import JOURNAL, LOCK, SPLIT

LOCK_ATTEMPTS = 10
# A bucket has no locks, so a search renews a lease. One that misses a few renewals is dead.
RENEWAL_SECONDS, MISSED_RENEWALS = 2, 4
# Readers go by the lease's date, and their clocks may be off.
LEASE_SECONDS = 30


def taken(place: object) -> UserError:
    return UserError(f"Another search is running in {place}. Wait for it, or choose another --out.")


def is_being_written(folder: Path, bucket: Bucket | None) -> bool:
    if bucket:
        leases = bucket.files(folder / LOCK).values()
        return any(time.time() - own.mtime_ns / 1e9 < LEASE_SECONDS for own in leases)
    try:
        with (folder / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


@contextmanager
def sole_writer(folder: Path) -> Iterator[str]:
    """Yields the token. The system releases the lock when its holder ends, however that happens."""
    with (folder / LOCK).open("ab", buffering=0) as lock:
        for _ in range(LOCK_ATTEMPTS):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:  # Perhaps only a reader, looking to see whether we exist.
                time.sleep(0.05)
        else:
            raise taken(folder)
        lock.truncate(0)
        lock.write((token := secrets.token_hex(16)).encode())
        os.fsync(lock.fileno())
        yield token


class Lease:
    """Holds a study in a bucket, and sends it the local copy's records."""

    def __init__(self, bucket: Bucket) -> None:
        self.bucket, self.lock, self.token = bucket, bucket.folder / LOCK, secrets.token_hex(16)
        self._sending, self._ended = threading.Lock(), threading.Event()

    def _is_ours(self) -> bool:
        return (self.bucket.read(self.lock) or b"").startswith(self.token.encode())

    def _renew(self) -> None:
        self.bucket.write(self.lock, f"{self.token} {time.time()}".encode())

    def _acquire(self) -> None:
        found = self.bucket.read(self.lock)
        for _ in range(MISSED_RENEWALS if found else 0):
            time.sleep(RENEWAL_SECONDS)
            if self.bucket.read(self.lock) not in (found, None):
                raise taken(self.bucket.address)
        self._renew()
        time.sleep(RENEWAL_SECONDS / 2)  # Of two that start together, the later writer wins.
        if not self._is_ours():
            raise taken(self.bucket.address)

    def send(self, with_files: bool = True) -> None:
        """Files go before the records that name them."""
        folder = self.bucket.folder
        with self._sending:
            if not self._is_ours():
                raise StorageError(f"Another search has taken over {self.bucket.address}.")
            self._renew()
            # A study that has its split is taken to have the rest.
            for part in (
                sorted(folder.iterdir(), key=lambda own: own.name == SPLIT) if with_files else ()
            ):
                if part.name != JOURNAL:
                    self.bucket.push(part)
            self.bucket.push(folder / JOURNAL)

    def stop_waiting(self) -> None:
        """For a search that is ending, which a silent bucket must not hold up."""
        self.bucket.patient = False

    def _keep_up(self) -> None:
        while not self._ended.wait(RENEWAL_SECONDS):
            with suppress(StorageError, UserError):  # The search meets it too, at its next record.
                self.send(with_files=False)

    @contextmanager
    def held(self) -> Iterator[str]:
        self._acquire()
        self.bucket.pull(self.bucket.folder / JOURNAL)
        self.bucket.patient = True
        threading.Thread(target=self._keep_up, daemon=True).start()
        try:
            yield self.token
        finally:
            self._ended.set()
            self.stop_waiting()
            with suppress(UserError, StorageError), self._sending:
                if self._is_ours():
                    self.bucket.remove(self.lock)

"""An output directory that logs the files that it writes, and never overwrites any other."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from solisom._utils.files import compute_file_hash, write_atomically

LEDGER_FILE = ".solisom-files"
LOCK_FILE = ".solisom-lock"


class OutputDirectory:
    """Files by their names relative to ``path``. As a context manager, it locks the directory.

    Attributes
    ----------
    written : dict
        For each name, the checksum of every content that was written to it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / LOCK_FILE, timeout=0)
        self._read_ledger()

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise OSError(f"Another solisom command is writing to {self.path}.") from None
        self._read_ledger()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _read_ledger(self) -> None:
        ledger = self.path / LEDGER_FILE
        self.written: dict[str, set[str]] = {}
        for line in ledger.read_text("utf-8", "replace").splitlines() if ledger.exists() else []:
            checksum, _, name = line.partition(" ")
            self.written.setdefault(name, set()).add(checksum)

    def check(self, *names: str) -> None:
        """Raise FileExistsError if a name is that of a file that is not in the ledger."""
        for name in names:
            path = self.path / name
            if name not in self.written and (path.exists() or path.is_symlink()):
                raise FileExistsError(
                    f"{path} was not written by solisom. Move it, or choose another --out."
                )

    def write(self, name: str, content: bytes) -> None:
        """Write one file atomically."""
        self.write_all({name: content})

    def write_all(self, files: Mapping[str, bytes]) -> None:
        """Write ``files`` in their order, replacing none before all are on the disk."""
        self.check(*files)
        with ExitStack() as stack:  # It replaces the files in the reverse order of entry.
            for name in reversed(list(files)):
                self._back_up_if_edited(name)
                try:
                    self._add_to_ledger(name, files[name])
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(write_atomically(self.path / name)).write_bytes(files[name])
                except OSError as error:  # The message of a full disk names no file.
                    raise OSError(f"Cannot write {self.path / name}: {error.strerror}.") from error

    def _add_to_ledger(self, name: str, content: bytes) -> None:
        checksum = hashlib.sha256(content).hexdigest()
        self.path.mkdir(parents=True, exist_ok=True)
        # The entry comes first and starts its own line, so a crash leaves no file unaccounted for.
        with (self.path / LEDGER_FILE).open("ab") as ledger:
            ledger.write(f"\n{checksum} {name}".encode())
        self.written.setdefault(name, set()).add(checksum)

    def remove_directory(self, name: str) -> None:
        """Remove the files that were written under a directory, and then its empty directories."""
        paths = [*sorted((self.path / name).rglob("*"), reverse=True), self.path / name]
        names = (path.relative_to(self.path).as_posix() for path in paths)
        self.remove(*filter(self.written.__contains__, names))
        for path in paths:
            with suppress(OSError):
                path.rmdir()

    def remove(self, *names: str) -> None:
        """Remove files that are out of date."""
        for name in names:
            self._back_up_if_edited(name)
            (self.path / name).unlink(missing_ok=True)

    def _back_up_if_edited(self, name: str) -> None:
        """Rename a file whose content has changed since it was written."""
        self.check(name)
        path = self.path / name
        checksum = compute_file_hash(path)
        if checksum and checksum not in self.written[name]:
            path.rename(path.with_stem(f"{path.stem}.edited-{checksum[:8]}"))

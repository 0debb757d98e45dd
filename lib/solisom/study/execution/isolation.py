"""A private copy of a notebook's directory for each run, so that runs share no scratch file."""

import os
import shutil
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from solisom._utils.output_directory import LEDGER_FILE
from solisom.study.execution.inputs import get_file_stamp

# Every run pays for its copy. Larger files, and directories past the entry limit, are linked.
MAX_COPIED_BYTES = 200 * 2**20
MAX_ENTRIES = 5_000
# The subdirectory of a run's output that keeps the files written to its working directory.
WRITTEN_DIRECTORY = "written"


@dataclass
class Listing:
    """The content of the directory ``root``, by paths relative to it.

    It ``is_truncated`` if directories were linked because of ``MAX_ENTRIES``.
    """

    root: Path
    directories: list[Path] = field(default_factory=list)
    small_files: list[Path] = field(default_factory=list)
    large_files: list[Path] = field(default_factory=list)
    linked_directories: list[Path] = field(default_factory=list)
    is_truncated: bool = False


def list_directory(root: Path, excluded: Collection[Path]) -> Listing:
    """List ``root`` breadth first, without the absolute paths ``excluded``."""
    listing = Listing(root.resolve())
    sizes: dict[Path, int] = {}
    pending = deque([Path()])
    while pending:
        directory = pending.popleft()
        if len(sizes) + len(listing.directories) > MAX_ENTRIES:
            listing.linked_directories.append(directory)
            listing.is_truncated = True
            continue
        listing.directories.append(directory)
        for path in _list_entries(listing.root / directory):
            if path in excluded:
                continue
            with suppress(OSError):  # The notebook could not read it either.
                if path.is_file():
                    sizes[directory / path.name] = path.stat().st_size
                elif _is_shared_directory(path):
                    listing.linked_directories.append(directory / path.name)
                elif path.is_dir():
                    pending.append(directory / path.name)
    total_size = 0
    for path in sorted(sizes, key=sizes.__getitem__):
        total_size += sizes[path]
        (listing.small_files if total_size <= MAX_COPIED_BYTES else listing.large_files).append(
            path
        )
    return listing


class WorkingDirectory:
    """A run's working directory, ``path``, inside the empty directory ``parent``.

    Its content is either a copy of a `Listing`, or files by their relative paths.
    """

    def __init__(self, parent: Path, content: Listing | dict[str, bytes]) -> None:
        self._parent = parent
        self._shared_stamps: dict[Path, tuple] = {}
        if isinstance(content, Listing):
            self.path = self._mirror_ancestors(content.root)
            self._copy_listing(content)
        else:
            self.path = parent / "notebook"
            self.path.mkdir()
            for name, data in content.items():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_bytes(data)
        self._initial_stamps = self._get_stamps()

    def read_written_files(self) -> dict[str, bytes]:
        """Return the files that the run created or changed, by their paths in its output."""
        files = {}
        for path, stamp in self._get_stamps().items():
            if stamp != self._initial_stamps.get(path):
                parts = Path(os.path.relpath(path, self.path)).parts
                names = ["_parent" if part == ".." else part for part in parts]
                files["/".join([WRITTEN_DIRECTORY, *names])] = path.read_bytes()
        return files

    def find_changed_shared_files(self) -> list[Path]:
        """Return the linked files that were written to, by this run or by a parallel one."""
        stamps = self._shared_stamps.items()
        return [path for path, old in stamps if not path.exists() or get_file_stamp(path) != old]

    def _mirror_ancestors(self, root: Path) -> Path:
        """Recreate the directories above ``root`` with links, so that ``../data`` resolves."""
        mirror = self._parent
        for directory in reversed([root, *root.parents][:-1]):
            for sibling in _list_entries(directory.parent):
                if sibling != directory:
                    _create_link(mirror / sibling.name, sibling)
            mirror /= directory.name
            mirror.mkdir()
        return mirror

    def _copy_listing(self, listing: Listing) -> None:
        for path in listing.directories:
            (self.path / path).mkdir(exist_ok=True)
        for path in listing.linked_directories:
            _create_link(self.path / path, listing.root / path)
        unlinked_files = []
        for path in listing.large_files:
            if _create_link(self.path / path, listing.root / path):
                self._shared_stamps[listing.root / path] = get_file_stamp(listing.root / path)
            else:
                unlinked_files.append(path)
        for path in [*listing.small_files, *unlinked_files]:
            with suppress(FileNotFoundError, PermissionError):
                shutil.copy2(listing.root / path, self.path / path)

    def _get_stamps(self) -> dict[Path, tuple]:
        stamps = {}
        for directory, _, names in os.walk(self._parent):
            for path in (Path(directory, name) for name in names):
                if not path.is_symlink() and path.is_file() and path.suffix != ".pyc":
                    stamps[path] = get_file_stamp(path)
        return stamps


def _list_entries(directory: Path) -> list[Path]:
    with suppress(OSError):
        return [path for path in sorted(directory.iterdir()) if path.name != "__pycache__"]
    return []


def _is_shared_directory(path: Path) -> bool:
    """Return whether ``path`` is a link, hidden, a virtual environment or a command's output."""
    has_marker = any((path / marker).exists() for marker in ("pyvenv.cfg", LEDGER_FILE))
    return path.is_dir() and (path.is_symlink() or path.name.startswith(".") or has_marker)


def _create_link(link: Path, target: Path) -> bool:
    """Return whether the link was created. Windows allows that only in its developer mode."""
    with suppress(OSError):
        link.symlink_to(target, target_is_directory=target.is_dir())
        return True
    return False

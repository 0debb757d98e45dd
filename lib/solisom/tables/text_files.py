"""Decompressing and decoding a text file, within the size limits."""

import codecs
import gzip
import io
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from bs4.dammit import UnicodeDammit

from solisom.tables.grid import check_byte_count, check_table_size

_BLOCK_BYTES = 1 << 18
# A larger file is read twice, so that it is not held in memory before its size is checked.
_MAX_UNCHECKED_BYTES = 1 << 27


def open_text(path: Path, encodings: list[str]) -> TextIO:
    """Open ``path`` in the encoding of its byte-order mark, or the first valid of ``encodings``.

    Raises
    ------
    UnicodeError
        If none of them decodes the file.
    LookupError
        If one of ``encodings`` is unknown.
    """
    content = _read_bytes(path)
    if not content:
        raise ValueError("The file is empty.")
    decoded = UnicodeDammit(content, user_encodings=encodings)
    # If these fail, UnicodeDammit guesses or replaces characters, which would corrupt the text.
    candidates = filter(None, [decoded.detector.sniffed_encoding, *encodings])
    accepted_encodings = [codecs.lookup(name).name for name in candidates]
    encoding = codecs.lookup(decoded.original_encoding or "utf-8").name
    if encoding not in accepted_encodings or decoded.contains_replacement_characters:
        raise UnicodeError(f"it is not {' or '.join(accepted_encodings)}")
    return io.TextIOWrapper(io.BytesIO(decoded.markup), encoding, newline="")


def _read_bytes(path: Path) -> bytes:
    """Return the decompressed content of ``path``, unless it exceeds a size limit."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    blocks = []
    byte_count = 0
    delimiter_counts = np.zeros(5, dtype=np.int64)  # Newlines, then each separator
    with opener(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            byte_count += len(block)
            byte_values = np.frombuffer(block, np.uint8)
            for index, byte in enumerate(b"\n,;\t|"):
                if byte in block:  # Searching is much faster than counting.
                    delimiter_counts[index] += np.count_nonzero(byte_values == byte)
            check_byte_count(byte_count)
            check_table_size(int(delimiter_counts[0] + delimiter_counts[1:].max()))
            if byte_count <= _MAX_UNCHECKED_BYTES:
                blocks.append(block)
        if byte_count > _MAX_UNCHECKED_BYTES:
            file.seek(sum(map(len, blocks)))
            blocks.append(file.read())
    return b"".join(blocks)

"""Files over the size limit are rejected before they are held in memory."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from solisom.tables import grid, read_table, text_files


def test_oversized_gzip_is_rejected_with_low_peak_memory(tmp_path, monkeypatch):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(b"a" * 1_000_000) * 101)
    monkeypatch.setattr(grid, "MAX_BYTES", 100_000_000)
    monkeypatch.setattr(text_files, "_MAX_UNCHECKED_BYTES", 1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="limit is 100,000,000"):
            read_table(path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 10_000_000


def test_file_that_is_read_twice_keeps_every_row(tmp_path, monkeypatch):
    values = [i * i + 0.5 for i in range(200)]
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress("\n".join(["x", *map(str, values)]).encode()))
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(text_files, "_MAX_UNCHECKED_BYTES", 200)
    assert read_table(path).data[:, 0].tolist() == values


@pytest.mark.parametrize("layout", ["dictionary", "list", "struct", "delta", "fixed"])
def test_repeated_parquet_text_counts_at_its_decoded_size(tmp_path, monkeypatch, layout):
    text = "x" * 10_000
    value = {"list": [text], "struct": {"s": text}}.get(layout, text)
    column = pa.array([value] * 500, pa.binary(len(text)) if layout == "fixed" else None)
    options = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}
    table = pa.table({"x": np.random.default_rng(0).random(500), "note": column})
    path = tmp_path / "table.parquet"
    parquet.write_table(table, path, **(options if layout == "delta" else {}))
    assert read_table(path).data.shape == (500, 1)
    monkeypatch.setattr(grid, "MAX_BYTES", 1_000_000)
    monkeypatch.delattr(parquet.ParquetFile, "read")
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        read_table(path)


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_COLUMNS", "MAX_BYTES"])
def test_size_limits_apply_to_every_format(tmp_path, monkeypatch, limit):
    frame = pd.DataFrame(np.random.default_rng(0).random((5, 4)), columns=list("abcd"))
    frame.to_csv(tmp_path / "t.csv")
    frame.to_excel(tmp_path / "t.xlsx")
    frame.to_parquet(tmp_path / "t.parquet")
    np.save(tmp_path / "t.npy", frame.to_numpy())
    monkeypatch.setattr(grid, limit, 3)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="limit"):
            read_table(path)

"""Writing CSV with formulas escaped, so that a spreadsheet does not evaluate them."""

import csv
from pathlib import Path

import pandas as pd

from solisom._utils.files import write_atomically
from solisom.tables.patterns import ANY_NUMBER, PLAIN_NUMBER

_BLOCK_CELLS = 1_000_000
# A spreadsheet that splits at semicolons or tabs starts a new cell after each, quotes or not.
_INNER_FORMULA = r'([;\t\r\n][\s"]*)([=@]|[-+]\s*[^\s0-9.]|[-+][0-9. ]+[-+*/^&(=<>|])'


def _escape_formulas(values: pd.Series) -> pd.Series:
    """Return ``values`` with an apostrophe before any text that would start a formula."""
    text = values.astype("string[pyarrow]").fillna("")
    stripped = text.str.strip()
    is_formula = stripped.str.contains("^[=+@-]") & ~stripped.str.fullmatch(PLAIN_NUMBER)
    if text.str.contains("[;\t\r\n]").any():
        text = text.str.replace(_INNER_FORMULA, r"\1'\2", regex=True)
    if is_formula.any():
        text = text.mask(is_formula & ~stripped.str.fullmatch(f"(?:{ANY_NUMBER}|-+)"), "'" + text)
    return text


def _format_rows(rows: pd.DataFrame) -> str:
    """Return ``rows`` as CSV. One pass escapes all text columns, to keep wide tables fast."""
    rows = rows.set_axis(range(rows.shape[1]), axis=1).reset_index(drop=True)
    text_columns = [
        index for index, dtype in enumerate(rows.dtypes) if not pd.api.types.is_numeric_dtype(dtype)
    ]
    date_dtypes = dict.fromkeys(rows.select_dtypes(["datetime", "timedelta"]), "string")
    text_cells = rows[text_columns].astype(date_dtypes).to_numpy(object).ravel()
    texts = _escape_formulas(pd.Series(text_cells, dtype=object))
    escaped = pd.DataFrame(
        texts.to_numpy(object).reshape(len(rows), -1), columns=text_columns, dtype=object
    )
    # The writer quotes cells for both CR and LF only if the line terminator is CRLF, the standard.
    return pd.concat([rows.drop(columns=text_columns), escaped], axis=1)[rows.columns].to_csv(
        header=False,
        index=False,
        lineterminator="\r\n",
        quoting=csv.QUOTE_NONNUMERIC if texts.str.contains("[;\t]").any() else csv.QUOTE_MINIMAL,
    )


def encode_csv(frame: pd.DataFrame) -> bytes:
    """Return the content of the file that :func:`write_csv` writes."""
    header = pd.DataFrame([map(str, frame.columns)])
    block_rows = 1 + _BLOCK_CELLS // (1 + frame.shape[1])
    blocks = (frame.iloc[start : start + block_rows] for start in range(0, len(frame), block_rows))
    text = "".join(map(_format_rows, [header, *blocks]))
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write ``frame`` as UTF-8 CSV without its index, atomically.

    Text that a spreadsheet would run as a formula gets an apostrophe before it, in the header too.
    Negative numbers stay numbers. A file that is not plain ASCII starts with a byte-order mark,
    without which Excel misreads accents.

    Parameters
    ----------
    frame : DataFrame
    path : str or Path
    """
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_bytes(encode_csv(frame))

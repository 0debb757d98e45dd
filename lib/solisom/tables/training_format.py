"""How a model's training file was read, so that later files are read in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TrainingFormat:
    """The reading options of a training file. Model files store these fields by name.

    A later file may have another format, so each is a default. An explicit option overrides it,
    and it is ignored for a file that contradicts it.

    Attributes
    ----------
    sep, encoding, sheet, header : optional
        The options of ``read_table`` that were given.
    skipped_rows : dict
        The checksum of each row in ``skip``, by its number. Only an identical row is skipped again.
    decimal : str, optional
        The decimal mark that was given, or that the cells required.
    separator : str, optional
        The separator that was used, or None for a file that is not text.
    column_names : list of str
        The columns that the model needs. They identify the header of a later file.
    """

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    skipped_rows: Mapping[int, int] = field(default_factory=dict)
    decimal: str | None = None
    separator: str | None = None
    column_names: Sequence[str] = ()

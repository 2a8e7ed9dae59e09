"""The largest input that the readers take."""

from theramark.errors import InputError

MAX_FILE_BYTES = 2 * 1024**3
MAX_LINES = 20_000
MAX_FEATURES = 500_000
MAX_CELLS = 200_000_000
# A workbook is held whole while it is read, at 32 bytes a cell, empty cells included.
MAX_WORKBOOK_CELLS = 25_000_000
MAX_ROW_CHARACTERS = 32 * 1024**2
MAX_FILES = 10_000
MAX_WELLS = 5_000_000
_TRIM = "Keep only the cell lines and features that you need."


def check_bytes(filename: str, size: int, *, decompressed: bool = False) -> None:
    if size > MAX_FILE_BYTES:
        state = " once decompressed" if decompressed else ""
        raise InputError(
            f"{filename} is over the limit of {MAX_FILE_BYTES / 1024**3:g} GB{state}. {_TRIM}"
        )


def check_files(filename: str, count: int) -> None:
    if count > MAX_FILES:
        raise InputError(
            f"{filename} has {count:,} files, and the limit is {MAX_FILES:,}. "
            "Put several plates or tables in one file."
        )


def check_wells(filename: str, count: int) -> None:
    if count > MAX_WELLS:
        raise InputError(
            f"{filename} is over the limit of {MAX_WELLS:,} readings of wells. "
            "Keep only the plates and the readouts that you need."
        )


def check_cells(filename: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{filename} is over the limit of {MAX_CELLS:,} cells. {_TRIM}")


def check_shape(filename: str, lines: int, features: int) -> None:
    for count, limit, noun in (
        (lines, MAX_LINES, "cell lines"),
        (features, MAX_FEATURES, "drugs or features"),
    ):
        if count > limit:
            raise InputError(
                f"{filename} has {count:,} {noun}, and the limit is {limit:,}. "
                "Check the orientation, or keep only those that you need."
            )
    check_cells(filename, lines * features)

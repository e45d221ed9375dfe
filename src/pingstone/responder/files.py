"""Reads the files of a server's folder, up to a limit on their size."""

from pathlib import Path


def read_file(path: Path, limit: int, *, missing_ok: bool = False) -> bytes:
    """Raises `ValueError`, naming the file. With `missing_ok`, a missing file reads as empty."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        if missing_ok and isinstance(error, FileNotFoundError):
            return b""
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise ValueError(f"{path} is larger than {limit // 2**20} MB")
    return data

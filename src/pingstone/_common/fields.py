"""Reads the types of a struct's fields, from which flags and list columns are made."""

from types import UnionType
from typing import Any, get_args

import msgspec


def value_types(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """The type of each field when it is set: `int` for `int | None`."""
    return {
        field.name: get_args(field.type)[0] if isinstance(field.type, UnionType) else field.type
        for field in msgspec.structs.fields(struct)
    }

"""Between Python's values and those on the wire."""

import math
import uuid
from collections.abc import Mapping, Sequence
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from ptyard.errors import ProtocolError

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

Query = Mapping[str, str | int | None]


def parse(model: type[M], data: str | bytes) -> M:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise ProtocolError(f"cannot read the server's answer: {error}") from error


def parse_union(union: TypeAdapter[T], data: str | bytes) -> T:
    try:
        return union.validate_json(data)
    except ValidationError as error:
        raise ProtocolError(f"cannot read the server's event: {error}") from error


def query_values(query: Query) -> dict[str, str]:
    """Leaves out None and False, which are every parameter's default."""
    values = {}
    for name, value in query.items():
        if value is True:
            values[name] = "true"
        elif value is not None and value is not False:
            values[name] = str(value)
    return values


def comma_list(items: str | Sequence[str] | None) -> str | None:
    if items is None or isinstance(items, str):
        return items
    return ",".join(items)


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else math.ceil(seconds * 1000)


def new_id() -> str:
    return uuid.uuid4().hex

"""Python's types as JSON and as JSON Schema. Only an agent that uses types needs pydantic."""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@functools.lru_cache(maxsize=256)
def _adapter(annotation: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)


def schema_of(shape: Any, *, is_output: bool = False) -> dict[str, Any]:
    """A shape is a type, or a JSON Schema as a dict."""
    if isinstance(shape, dict):
        return shape
    return _adapter(shape).json_schema(mode="serialization" if is_output else "validation")


def parse(shape: Any, data: Any) -> Any:
    return data if shape is None or isinstance(shape, dict) else _adapter(shape).validate_python(data)


def to_json(value: Any) -> Any:
    """For what `json` cannot write by itself, such as a model, a dataclass or a date."""
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, by_alias=True)

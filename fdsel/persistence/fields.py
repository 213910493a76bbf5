"""The kinds of field in a model file. Each writes a value, reads it strictly, and has a schema."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fdsel.numerics.arrays import Array
from fdsel.persistence.values import Json, decode, encode, not_ours


class Misfit(ValueError):
    """A value that its field does not allow. `place` leads to it from the top of the file."""

    def __init__(self, complaint: str) -> None:
        super().__init__(complaint)
        self.place: list[str] = []

    def __str__(self) -> str:
        return f"{'/'.join(self.place)} {self.args[0]}".strip()


@dataclass(frozen=True)
class Field:
    """`read` raises `Misfit` for anything that `schema` does not allow."""

    write: Callable[[Any], Json]
    read: Callable[[Json], Any]
    schema: Json


def read_at(place: object, field: Field, value: Json) -> Any:
    """Read, and let any complaint tell the place."""
    try:
        return field.read(value)
    except Misfit as error:
        error.place.insert(0, str(place))
        raise


def expect(condition: object, what: str) -> None:
    """Refuse a value that is not `what`."""
    if not condition:
        raise Misfit(f"should be {what}")


def _plain(kind: type, name: str, what: str, *accepted: type) -> Field:
    def read(value: Json) -> Any:
        expect(type(value) in (kind, *accepted), what)
        expect(kind is not float or math.isfinite(value), "finite")
        expect(kind is not int or abs(value) < 2**53, "smaller")
        return kind(value)

    return Field(kind, read, {"type": name})


NUMBER, INTEGER = _plain(float, "number", "a number", int), _plain(int, "integer", "an integer")
TEXT, FLAG = _plain(str, "string", "text"), _plain(bool, "boolean", "true or false")


def _array(item: Field, dtype: type, accepted: set[type], dimensions: int, turned: bool) -> Field:
    def read(value: Json) -> Any:
        rows = [value] if dimensions == 1 else value
        expect(type(value) is list and all(type(row) is list for row in rows), "a list")
        expect(len(set(map(len, rows))) <= 1, "rows of one length")
        expect(set(map(type, chain.from_iterable(rows))) <= accepted, f"of {item.schema['type']}s")
        array: Array = np.array(rows, dtype).reshape(len(rows), len(rows[0]) if rows else 0)
        expect(np.isfinite(array).all(), "finite")
        return array[0] if dimensions == 1 else np.ascontiguousarray(array.T if turned else array)

    schema = {"type": "array", "items": item.schema}
    return Field(
        lambda array: (array.T if turned else array).tolist(),
        read,
        schema if dimensions == 1 else {"type": "array", "items": schema},
    )


NUMBERS = _array(NUMBER, np.float64, {int, float}, 1, False)
INDICES = _array(INTEGER, np.intp, {int}, 1, False)
ROWS = _array(NUMBER, np.float64, {int, float}, 2, False)
COLUMNS = _array(NUMBER, np.float64, {int, float}, 2, True)  # a list per column


def _value(kind: type, what: str) -> Field:
    def read(value: Json) -> Any:
        expect(isinstance(decoded := decode(value), kind), what)
        return decoded

    return Field(encode, read, {"$ref": "#/$defs/value"})


VALUE, NAME = _value(object, "a value"), _value(Hashable, "a name")
LABELS, TABLE = _value(np.ndarray, "an array"), _value(pd.DataFrame, "a table")


def one_of(*names: str) -> Field:
    """One of a few words."""

    def read(value: Json) -> Any:
        expect(value in names, f"one of {', '.join(names)}")
        return value

    return Field(str, read, {"enum": list(names)})


def optional(field: Field) -> Field:
    """That, or null."""
    return Field(
        lambda value: None if value is None else field.write(value),
        lambda value: None if value is None else field.read(value),
        {"anyOf": [{"type": "null"}, field.schema]},
    )


def list_of(field: Field, container: Callable[[list[Any]], Any] = tuple) -> Field:
    """Any number of those."""

    def read(value: Json) -> Any:
        expect(type(value) is list, "a list")
        return container([read_at(k, field, item) for k, item in enumerate(value)])

    return Field(
        lambda items: [field.write(item) for item in items],
        read,
        {"type": "array", "items": field.schema},
    )


def object_schema(properties: Mapping[str, Json], about: str) -> Json:
    """An object with exactly these properties."""
    return {
        "description": about,
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def members(about: str, /, **fields: Field | tuple[str, Field]) -> Field:
    """Attributes of an object, read back as a dict by attribute.

    Each keyword is a name in the file. Where the attribute is called otherwise, the value is
    (attribute, field): so the code can rename its attributes and leave the format alone.
    """
    table = {key: (key, x) if isinstance(x, Field) else x for key, x in fields.items()}

    def read(value: Json) -> Any:
        expect(type(value) is dict, "an object")
        if odd := sorted(value.keys() ^ table.keys()):
            raise Misfit(
                f"{'lacks' if odd[0] in table else 'has the unknown field'} {odd[0]!r:.40}"
            )
        return {name: read_at(key, field, value[key]) for key, (name, field) in table.items()}

    return Field(
        lambda item: {key: f.write(getattr(item, name, None)) for key, (name, f) in table.items()},
        read,
        object_schema({key: field.schema for key, (_, field) in table.items()}, about),
    )


def record(build: Callable[..., Any], about: str, /, **fields: Field | tuple[str, Field]) -> Field:
    """The same, handed to `build`."""
    inner = members(about, **fields)
    return Field(inner.write, lambda value: build(**inner.read(value)), inner.schema)


def kinds(**choices: tuple[type, Field]) -> Field:
    """One of several records, told apart in the file by `kind`."""
    names = {kind: name for name, (kind, _) in choices.items()}

    def write(item: Any) -> Json:
        if (name := names.get(type(item))) is None:
            raise not_ours(getattr(item, "estimator", item))
        return {"kind": name} | choices[name][1].write(item)

    def read(value: Json) -> Any:
        expect(type(value) is dict, "an object")
        name = read_at("kind", one_of(*choices), value.get("kind"))
        return choices[name][1].read({key: item for key, item in value.items() if key != "kind"})

    schemas = [
        object_schema({"kind": {"const": name}} | f.schema["properties"], f.schema["description"])
        for name, (_, f) in choices.items()
    ]
    return Field(write, read, {"oneOf": schemas})


def kind(build: type, about: str, /, **fields: Field | tuple[str, Field]) -> tuple[type, Field]:
    """One choice among `kinds`."""
    return build, record(build, about, **fields)


DEFINITIONS: dict[str, Json] = {}


def shared(name: str, field: Field) -> Field:
    """A field whose schema stands once, among the `definitions`."""
    DEFINITIONS[name] = field.schema
    return Field(field.write, field.read, {"$ref": f"#/$defs/{name}"})

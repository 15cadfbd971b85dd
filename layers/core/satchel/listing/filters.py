"""Compiles Honcho's filters to SQL. A filter is applied or refused, and never ignored.

Field names and operators select SQL that is written here. Users' values only ever become
parameters.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from psycopg.types.json import Jsonb

from satchel.base.db import Sql
from satchel.base.errors import Invalid
from satchel.base.models import clean_json, in_utc
from satchel.base.names import WORKSPACE

MAX_DEPTH = 5
MAX_VALUES = 200
"""A list that is compared with `in` counts as one."""
ANYTHING = "*"
ORDERINGS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
OPERATORS = {*ORDERINGS, "ne", "in", "contains", "icontains"}
NUMBER = r"^-?[0-9]{1,100}(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,3})?$"
# Under a metadata key, an object is either operators or a nested value to match. These names are
# operators elsewhere, so matching them as data would quietly answer another question.
FOREIGN_OPERATOR = re.compile(
    r"\$.*|[<>=!~]+|n?eq|ge|le|n?in|not_?(in|equals?|contains)?|equals?|between|i?like|regexp?|"
    r"match(es)?|exists|approx(imately)?|near|(starts|ends)_?with|(greater|less)(_?than)?(_?or_?equals?)?|"
    r"gte?|lte?|ne|i?contains",
    re.IGNORECASE,
)

Type = Literal["text", "time", "integer", "boolean", "metadata"]
CASTS = {"text": "text", "time": "timestamptz", "integer": "numeric", "boolean": "boolean"}


@dataclass(frozen=True)
class Column:
    sql: str
    type: Type = "text"
    name_in: Literal["peers", "sessions"] | None = None
    """The column holds an internal id, and users filter by that row's name."""
    nullable: bool = False


Special = Callable[["Compiler", Any], str]
"""A field that writes its own condition from the value that it is given."""
Fields = Mapping[str, Column | Special]


def compile_filters(filters: Mapping[str, Any] | None, fields: Fields) -> Sql:
    """A condition, with parameters named `filter_<n>`."""
    compiler = Compiler(fields)
    return Sql(compiler.filter(cleaned(filters), 0), compiler.params)


def cleaned(filters: Mapping[str, Any] | None) -> Any:
    """As they are compiled."""
    try:
        return clean_json(filters or {}, depth=2 * MAX_DEPTH + 10)
    except ValueError:
        raise _invalid("it nests too deeply, or holds a number that is not finite") from None


class Compiler:
    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.params: dict[str, Any] = {}

    def param(self, value: Any, cast: str) -> str:
        if len(self.params) == MAX_VALUES:
            raise _invalid(f"it holds more than {MAX_VALUES} values")
        name = f"filter_{len(self.params)}"
        self.params[name] = value
        return f"%({name})s::{cast}"

    def filter(self, given: Any, depth: int) -> str:
        if not isinstance(given, dict):
            raise _invalid("each filter must be an object")
        return _all([self._entry(key, value, depth) for key, value in given.items()])

    def _entry(self, key: str, value: Any, depth: int) -> str:
        if key in ("AND", "OR", "NOT"):
            if not isinstance(value, list) or len(value) > MAX_VALUES:
                raise _invalid(f"{key} takes a list of at most {MAX_VALUES} filters")
            if depth == MAX_DEPTH:
                raise _invalid(f"AND, OR and NOT may nest {MAX_DEPTH} deep")
            parts = [self.filter(part, depth + 1) for part in value]
            if key == "AND":
                return _all(parts)
            some = f"({' OR '.join(parts) or 'false'})"
            return some if key == "OR" else f"({some} IS NOT TRUE)"
        field = self.fields.get(key)
        if field is None:
            raise _invalid(f"{key[:80]!r} is not one of the fields {', '.join(self.fields)}")
        if not isinstance(field, Column):
            return field(self, value)
        if value == ANYTHING:
            return "true"
        if field.type == "metadata":
            return self._metadata(field.sql, value)
        operations = value if isinstance(value, dict) else {"in": value}
        if not isinstance(value, dict | list):
            operations = {"eq": value}
        else:
            _require_operators(operations)
        return _all([self._column(key, field, *operation) for operation in operations.items()])

    def _column(self, name: str, column: Column, operator: str, operand: Any) -> str:
        if _matches_everything(operator, operand):
            return "true"
        test = self._test(name, column.type, operator, operand)
        if column.name_in is None:
            return test.format(column.sql)
        named = f"""{column.sql} = ANY(ARRAY(
            SELECT n.id FROM {column.name_in} n
            WHERE n.workspace_id = {WORKSPACE} AND {test.format("n.name")}))"""
        if column.nullable:
            return f"({named} OR {column.sql} IS NULL AND {test.format('NULL::text')})"
        return named

    def _test(self, name: str, type: Type, operator: str, operand: Any) -> str:
        """A condition on `{0}`."""
        if operand is None and operator in ("eq", "ne"):
            return "{0} IS NULL" if operator == "eq" else "{0} IS NOT NULL"
        if operator == "in":
            values = [_typed(name, type, item) for item in _list(operand) if item is not None]
            among = f"{{0}} = ANY({self.param(values, CASTS[type] + '[]')})"
            return f"({among} OR {{0}} IS NULL)" if None in operand else among
        value = self.param(_typed(name, type, operand), CASTS[type])
        if operator in ("contains", "icontains"):
            if type != "text":
                raise _invalid(f"`{operator}` needs text, and {name} is not")
            return _substring("{0}", value)
        symbol = (ORDERINGS | {"eq": "=", "ne": "IS DISTINCT FROM"})[operator]
        return f"{{0}} {symbol} {value}"

    def _metadata(self, column: str, wanted: Any) -> str:
        if not isinstance(wanted, dict):
            raise _invalid("metadata takes an object")
        parts = []
        for key, value in wanted.items():
            if key == "contains" and isinstance(value, dict):
                parts.append(f"{column} @> {self.param(value, 'jsonb')}")
            elif isinstance(value, dict) and any(map(FOREIGN_OPERATOR.fullmatch, value)):
                _require_operators(value)
                parts += [self._metadata_key(column, key, *item) for item in value.items()]
            elif value != ANYTHING:
                parts.append(f"{column} @> {self.param({key: value}, 'jsonb')}")
        return _all(parts)

    def _metadata_key(self, column: str, key: str, operator: str, operand: Any) -> str:
        if _matches_everything(operator, operand):
            return "true"
        if operator == "contains" and isinstance(operand, dict | list):
            return f"{column} @> {self.param({key: operand}, 'jsonb')}"
        text = f"({column} ->> {self.param(key, 'text')})"
        if operator == "in":
            texts = [_scalar(item) for item in _list(operand)]
            among = f"SELECT jsonb_array_elements_text({self.param(Jsonb(texts), 'jsonb')})"
            return f"{text} IN ({among})"
        if operand is None and operator == "ne":
            return f"{text} IS NOT NULL"
        value = f"({self.param(Jsonb(_scalar(operand)), 'jsonb')} #>> '{{}}')"
        if operator in ("contains", "icontains"):
            return _substring(text, value)
        symbol = ORDERINGS.get(operator, "<>")
        if _number(operand) is None:
            return f'{text} {symbol} {value} COLLATE "C"'
        return f"CASE WHEN {text} ~ '{NUMBER}' THEN {text}::numeric END {symbol} {value}::numeric"


def _all(parts: list[str]) -> str:
    return f"({' AND '.join(parts)})" if parts else "true"


def _substring(text: str, part: str) -> str:
    return f"strpos(lower({text} COLLATE pg_c_utf8), lower({part} COLLATE pg_c_utf8)) > 0"


def _matches_everything(operator: str, operand: Any) -> bool:
    return operand == ANYTHING or (operator == "in" and ANYTHING in _list(operand))


def _require_operators(operations: Mapping[str, Any]) -> None:
    if unknown := operations.keys() - OPERATORS:
        known = ", ".join(sorted(OPERATORS))
        raise _invalid(f"{min(unknown)[:80]!r} is not one of the operators {known}")


def _list(operand: Any) -> list[Any]:
    if not isinstance(operand, list):
        raise _invalid("`in` takes a list")
    return operand


def _scalar(operand: Any) -> Any:
    if operand is None or isinstance(operand, dict | list):
        raise _invalid("a metadata key is compared with text, a number or a boolean")
    return operand


def _number(value: Any) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if re.fullmatch(NUMBER, value) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return Decimal(str(value)) if isinstance(value, int) or math.isfinite(value) else None


def _typed(name: str, type: Type, value: Any) -> Any:
    if (type, value.__class__) in (("text", str), ("boolean", bool)):
        return value
    if type == "integer" and (number := _number(value)) is not None:
        return number
    if type == "time" and isinstance(value, str):
        with suppress(ValueError):
            return in_utc(datetime.fromisoformat(value))
    wanted = {"time": "an ISO 8601 time or date", "integer": "a number", "boolean": "true or false"}
    raise _invalid(f"{name} takes {wanted.get(type, 'text')}")


def _invalid(why: str) -> Invalid:
    return Invalid(f"The filter cannot be used: {why}.", code="invalid_filter")

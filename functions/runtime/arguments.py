"""Fills a route function's parameters from a request, by their names.

`body` is JSON, `form` is multipart, `query` is a model of the query string, `request` is the whole
request, and a parameter named in the path is that segment. A greedy one stays percent-encoded.
"""

import hashlib
import inspect
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from satchel.base.errors import Invalid
from satchel.base.models import Name
from satchel_functions.runtime.errors import BadInput
from satchel_functions.runtime.http import Request


class Arguments:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def types(self) -> dict[str, Any]:
        hints = get_type_hints(self.function, include_extras=True)
        names = list(inspect.signature(self.function).parameters)[1:]
        return {"workspace_id": Name} | {name: hints[name] for name in names if name != "request"}

    @cached_property
    def _validators(self) -> dict[str, Callable[[Any], Any]]:
        types = self.types.items()
        return {name: TypeAdapter(hint).validator.validate_python for name, hint in types}

    @cached_property
    def _takes_request(self) -> bool:
        return "request" in inspect.signature(self.function).parameters

    @cached_property
    def _repeatable(self) -> set[str]:
        fields = self.types["query"].model_fields.items()
        return {name for name, field in fields if get_origin(field.annotation) is list}

    def raw(self, request: Request, path: Mapping[str, str]) -> dict[str, Any]:
        given: dict[str, Any] = dict(path)
        if "query" in self.types:
            given["query"] = {
                name: values if name in self._repeatable else values[-1]
                for name, values in request.query.items()
            }
        if "body" in self.types:
            given["body"] = _json(request.body)
        if "form" in self.types:
            from satchel_functions.runtime.forms import parse_form

            given["form"] = parse_form(request)
        return given

    def validated(self, request: Request, raw: Mapping[str, Any]) -> dict[str, Any]:
        arguments: dict[str, Any] = {"request": request} if self._takes_request else {}
        for name, value in raw.items():
            try:
                arguments[name] = self._validators[name](value)
            except ValidationError as error:
                places = {"body": ["body"], "form": ["body"], "query": ["query"]}
                raise BadInput(error, *places.get(name, ["path", name])) from None
        arguments.pop("workspace_id", None)
        return arguments


def fingerprint(*parts: Any) -> bytes:
    """The same for requests that differ only in spacing, key order or multipart boundary."""
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).digest()


def _json(body: bytes) -> Any:
    """Clients send a JSON content type with no body, so an empty one is an empty object."""
    try:
        value = from_json(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    return {} if value is None else value

"""Validates requests against the schemas that Google publishes with its Python client."""

import json
import re
from functools import cache
from importlib.resources import files
from urllib.parse import unquote


class ApiError(Exception):
    def __init__(self, code, message, reason=None):
        super().__init__(message)
        error = {"code": code, "message": message}
        self.code = code
        self.body = {"error": error | ({"errors": [{"reason": reason}]} if reason else {})}


def require(condition, message, code=400):
    if not condition:
        raise ApiError(code, message)


def parse_mask(text):
    """Parses a field mask such as `a/b(c,d.e)` into nested dicts. An empty dict selects all subfields."""
    tokens = re.findall(r"[\w*]+|\S", text)

    def read_list(tree):
        while True:
            node = tree
            while True:
                require(tokens and re.fullmatch(r"[\w*]+", tokens[0]), f"Invalid field mask: {text}")
                node = node.setdefault(tokens.pop(0), {})
                if not (accept("/") or accept(".")):
                    break
            if accept("("):
                read_list(node)
                require(accept(")"), f"Invalid field mask: {text}")
            if not accept(","):
                return tree

    def accept(token):
        return tokens[:1] == [token] and tokens.pop(0)

    tree = read_list({})
    require(not tokens, f"Invalid field mask: {text}")
    return tree


def apply_mask(value, mask):
    if isinstance(value, list):
        return [apply_mask(item, mask) for item in value]
    if not mask or "*" in mask:
        return value
    selected = {name: apply_mask(value[name], inner) for name, inner in mask.items() if name in value}
    return {name: item for name, item in selected.items() if item != {}}


def overwrite(old, new, mask):
    """Returns a copy of `old` in which the masked fields are those of `new`, or absent."""
    if not mask or "*" in mask:
        return new
    result = dict(old or {})
    for name, inner in mask.items():
        result[name] = overwrite(result.get(name), (new or {}).get(name), inner)
    return {name: value for name, value in result.items() if value not in (None, {})}


class Api:
    def __init__(self, name):
        path = files("googleapiclient") / "discovery_cache" / "documents" / f"{name}.json"
        self.document = json.loads(path.read_text())
        self.methods = list(self._list_methods(self.document))

    def _list_methods(self, resource):
        yield from resource.get("methods", {}).values()
        for inner in resource.get("resources", {}).values():
            yield from self._list_methods(inner)

    def match(self, verb, path):
        """Returns the matching method and its path parameters, or None."""
        for method in self.methods:
            pattern = re.sub(
                r"\{\+?(\w+)\}", r"(?P<\1>[^/:]+)", self.document["servicePath"] + method["path"]
            )
            if method["httpMethod"] == verb and (found := re.fullmatch("/" + pattern, path)):
                return method, {name: unquote(value) for name, value in found.groupdict().items()}
        return None

    def check_query(self, method, query):
        known = self.document["parameters"] | method["parameters"]
        for name, values in query.items():
            require(name in known, f"Unknown query parameter {name}")
            require(len(values) == 1 or known[name].get("repeated"), f"{name} is repeated")
            allowed = ["true", "false"] if known[name]["type"] == "boolean" else known[name].get("enum")
            require(not allowed or set(values) <= set(allowed), f"Invalid value at '{name}'")

    def check_mask(self, mask, schema):
        schema = self._resolve(schema)
        if schema.get("type") == "array":
            return self.check_mask(mask, schema["items"])
        for name, inner in mask.items():
            if name != "*":
                require(name in schema.get("properties", {}), f"Invalid field selection {name}")
                self.check_mask(inner, schema["properties"][name])

    def check_value(self, value, schema, location="body"):
        schema = self._resolve(schema)
        kind = schema["type"]
        if kind == "any":
            return
        types = {"object": [dict], "array": [list], "string": [str], "boolean": [bool], "integer": [int]}
        require(type(value) in types.get(kind, [int, float]), f"Invalid value at '{location}': not {kind}")
        require(value in schema["enum"] if "enum" in schema else True, f"Invalid value at '{location}'")
        require(schema.get("format") != "int32" or -(2**31) <= value < 2**31, f"'{location}' is out of range")
        if kind == "array":
            for item in value:
                self.check_value(item, schema["items"], location)
        if kind == "object":
            for name, item in value.items():
                inner = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
                require(inner, f"Unknown name \"{name}\" at '{location}'")
                self.check_value(item, inner, f"{location}.{name}")

    def _resolve(self, schema):
        return self.document["schemas"][schema["$ref"]] if "$ref" in schema else schema


@cache
def load_api(name):
    return Api(name)

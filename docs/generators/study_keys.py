"""Every key of study.toml, from its schema."""

import json
from collections.abc import Iterator
from typing import Any

from generators.markup import page, prose, table

Node = dict[str, Any]
WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
HEADER = ("Key", "Holds", "Default", "Meaning")


def _model(node: Node) -> str:
    return node["$ref"].rpartition("/")[2]


def _choices(node: Node) -> list[Node]:
    return [each for each in node.get("anyOf", node.get("oneOf", ())) if each != {"type": "null"}]


def _values(node: Node) -> list[Node]:
    """What a table with keys of the user's own holds."""
    found = [*node.get("patternProperties", {}).values(), node.get("additionalProperties")]
    return [each for each in found if isinstance(each, dict)]


def _items(node: Node) -> list[Node]:
    return [node["items"]] if "items" in node else node.get("prefixItems", [])[:1]


def _code(value: Any) -> str:
    return f"`{json.dumps(value, ensure_ascii=False)}`"


class Keys:
    def __init__(self, schema: Node) -> None:
        self.schema, self.models = schema, schema["$defs"]
        # The heading of each table: the shortest path that leads to it.
        self.paths: dict[str, str] = {}
        queue = [("", schema)]
        for prefix, model in queue:
            for key, node in model["properties"].items():
                for path, name in self._tables(prefix + key, node):
                    if name not in self.paths and "properties" in self.models[name]:
                        self.paths[name] = path
                        queue.append((f"{path.removesuffix('[]')}.", self.models[name]))
        self.kinds = [_model(each) for each in _choices(schema["properties"]["questions"]["items"])]

    def _tables(self, path: str, node: Node) -> Iterator[tuple[str, str]]:
        if "$ref" in node:
            yield path, _model(node)
        for suffix, inner in (("", _choices(node)), ("[]", _items(node)), (".NAME", _values(node))):
            for each in inner:
                yield from self._tables(path + suffix, each)

    def _heading(self, name: str) -> str:
        path = self.paths[name].replace("[]", "")
        return f"`[[{path}]]`" if self.paths[name].endswith("[]") else f"`[{path}]`"

    def _holds(self, node: Node) -> str:
        if "$ref" in node:
            return self._heading(_model(node)) if _model(node) in self.paths else "anything"
        if values := node.get("enum", [node["const"]] if "const" in node else []):
            return ", ".join(map(_code, values))
        if choices := _choices(node):
            return " or ".join(dict.fromkeys(map(self._holds, choices)))
        if items := _items(node):
            inner = self._holds(items[0])
            return inner if inner.startswith("`[[") else f"list of ({inner})"
        if values := _values(node):
            inner = self._holds(values[0])
            return inner if inner.endswith(".NAME]`") else f"table of ({inner})"
        bounds = [
            f"{sign} {node[key]:,}" for key, sign in BOUNDS.items() if node.get(key, 2**31) < 10**9
        ]
        return ", ".join([WORDS.get(kind := node.get("type", "anything"), kind), *bounds])

    def _rows(self, model: Node) -> list[tuple[str, ...]]:
        rows = []
        for key, node in model["properties"].items():
            default, holds = node.get("default"), self._holds(node)
            if key in model.get("required", ()):
                shown = "required"
            else:
                shown = "" if default in (None, "", [], {}) or "`[" in holds else _code(default)
            rows.append((f"`{key}`", holds, shown, node.get("description", "")))
        return rows

    def _questions(self) -> Iterator[str]:
        rows = {name: self._rows(self.models[name]) for name in self.kinds}
        common = set.intersection(*({row[0] for row in own} for own in rows.values())) - {"`kind`"}
        shared = [row for row in rows["Single"] if row[0] in common]
        yield from ("## `[[questions]]`", "Every `kind` has these keys.", table(HEADER, shared))
        for name, own in rows.items():
            model = self.models[name]
            yield f'### `kind = "{model["properties"]["kind"]["const"]}"`'
            yield prose(model["description"])
            if further := [row for row in own if row not in shared and row[0] != "`kind`"]:
                yield table(HEADER, further)

    def sections(self) -> Iterator[str]:
        yield from ("## The top level", table(HEADER, self._rows(self.schema)))
        order = [*self.schema["properties"]]
        tops = {name: path.split(".")[0].removesuffix("[]") for name, path in self.paths.items()}
        for name in sorted(self.paths, key=lambda name: order.index(tops[name])):
            if name == self.kinds[0]:
                yield from self._questions()
            elif name not in self.kinds:
                yield f"## {self._heading(name)}"
                yield prose(self.models[name].get("description", ""))
                yield table(HEADER, self._rows(self.models[name]))


def keys_page(schema: Node) -> str:
    intro = (
        "Every key of `study.toml`. [The study file](study-file.md) says how they work together,\n"
        "and editors can check a file against [the schema](../study.schema.json)."
    )
    return page("The study file's keys", intro, *Keys(schema).sections())

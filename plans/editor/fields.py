"""A form made from a JSON Schema and a value.

The page carries the value that it was drawn from. A control whose text comes back as it was sent gives that value
back untouched, so nothing changes type by passing through a form. Lists and objects unfold only as far as the value
goes, which is what lets a schema be recursive.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice
from typing import Any
from urllib.parse import quote

from django.http import QueryDict

from plans.editor.shapes import Schema, Shape, best, flattened, of_value, shapes
from plans.editor.typed import converted, typed_number, typed_text
from plans.format.diff import ABSENT
from plans.format.loading import load_json
from plans.format.problems import FormatError

#: A list or object with more values than this is edited as JSON text, since nobody reads that many controls.
MOST_CONTROLS = 80


class Field:
    """One value's control. `data` is what the browser sent for the form, if it has sent anything."""

    def __init__(
        self,
        schema: Any,
        value: Any,
        data: QueryDict | None = None,
        *,
        references: bool = True,
        parent: Field | None = None,
        key: str | int = "",
        name: str = "f",
        role: str = "required",
    ) -> None:
        self.value, self.data, self.parent, self.key, self.name = value, data, parent, key, name
        #: `required` or `optional` for a declared property, `item` in a list, `extra` under a name of the user's.
        self.role = role
        self.root: Schema = schema if parent is None or (isinstance(schema, dict) and "$id" in schema) else parent.root
        self.schema = flattened(schema, self.root)
        self.references = self.schema.get("x-references", references)
        self.depth: int = parent.depth + 1 if parent else 0
        self.errors: list[str] = []

        self.shapes = shapes(schema, self.root)
        if role == "optional" and value is not None and len(self.shapes) == 2:
            self.shapes = [shape for shape in self.shapes if shape.kind != "null"] or self.shapes
        if self.references and not self.schema.get("x-open") and not {"text", "number"} & {s.kind for s in self.shapes}:
            self.shapes.append(Shape("reference", {}))
        if (shape := best(self.shapes, value, self.root)) is None:
            self.shapes.append(shape := of_value(value))
        self.shape = shape
        self.kind = shape.kind
        if shape.kind in ("list", "object") and not self.schema.get("x-open") and _is_large(value):
            self.kind = "json"

    # What a template shows.

    @property
    def label(self) -> str:
        return f"Item {self.key + 1}" if isinstance(self.key, int) else self.schema.get("x-label", self.key)

    @property
    def help(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def default(self) -> str:
        default = self.schema.get("default")
        return "" if default is None else typed_text(default)

    @property
    def is_left_out(self) -> bool:
        return self.value is ABSENT

    @property
    def shape_number(self) -> int:
        return next(number for number, shape in enumerate(self.shapes) if shape is self.shape)

    @property
    def is_code(self) -> bool:
        return self.kind == "json" or self.shape.schema.get("format") in ("python", "sql")

    @property
    def is_line(self) -> bool:
        """A one-line box would drop the line breaks of a value that has some."""
        return (self.kind == "number" or self.schema.get("x-control") == "line") and "\n" not in self.text

    @property
    def reshapes(self) -> bool:
        """Other controls depend on this one's value."""
        return bool(self.schema.get("x-reshapes"))

    @property
    def unfolded(self) -> bool:
        return self.kind == "object" and (self.value is not ABSENT or (self.role == "required" and self.depth < 4))

    @property
    def can_add(self) -> bool:
        if not self.unfolded:
            return self.kind in ("list", "object")
        return bool(self.shape.schema.get("additionalProperties", not self.shape.properties) is not False)

    @property
    def adds(self) -> str:
        """What its Add button adds, if that has a name."""
        return self.schema.get("x-adds", "")

    @property
    def can_remove(self) -> bool:
        has_no_blank = self.kind in ("list", "object", "null") and self.value is not ABSENT
        return self.role in ("item", "extra") or (self.role == "optional" and has_no_blank)

    @cached_property
    def initial(self) -> str:
        if self.value is ABSENT:
            return ""
        if self.kind in ("choice", "boolean"):
            return json.dumps(self.value)
        return typed_text(json.dumps(self.value, ensure_ascii=False, indent=1) if self.kind == "json" else self.value)

    @property
    def text(self) -> str:
        return self._sent(self.name, self.initial)

    @property
    def key_text(self) -> str:
        return self._sent(f"{self.name}:key", typed_text(self.key))

    @property
    def options(self) -> list[tuple[str, str]]:
        labels = self.schema.get("x-labels", {"true": "yes", "false": "no"} if self.kind == "boolean" else {})
        return [(json.dumps(each), labels.get(typed_text(each), typed_text(each))) for each in self.shape.options]

    @property
    def default_label(self) -> str:
        return dict(self.options).get(json.dumps(self.schema.get("default")), "")

    @cached_property
    def members(self) -> list[str]:
        """What a set held when the form was drawn."""
        held = [] if self.value is ABSENT else self.value if isinstance(self.value, list) else [self.value]
        return [typed_text(each) for each in held]

    @property
    def ticks(self) -> list[tuple[str, bool]]:
        ticked = set(self.members if self.data is None else self.data.getlist(self.name))
        return [(name, name in ticked) for name in dict.fromkeys([*self.members, *self.shape.options])]

    @cached_property
    def children(self) -> list[Field]:
        if self.kind == "list" and self.value is not ABSENT:
            return [self._child(self._item_schema(at), each, at, str(at), "item") for at, each in enumerate(self.value)]
        if not self.unfolded:
            return []
        held, declared = {} if self.value is ABSENT else self.value, dict(self.shape.properties)
        if described := self.shape.schema.get("x-describes"):
            declared[described] = held | {"$id": ""} | declared[described]
        children = []
        for key, schema in declared.items():
            only_for = schema.get("x-only_for") if isinstance(schema, dict) else None
            if only_for and key not in held and held.get("type") not in only_for:
                continue
            role = "required" if key in self.shape.required else "optional"
            children.append(self._child(schema, held.get(key, ABSENT), key, quote(key).replace(".", "%2E"), role))
        extras = enumerate(key for key in held if key not in declared)
        return children + [self._child(self._extra_schema, held[key], key, f"+{at}", "extra") for at, key in extras]

    @cached_property
    def parts(self) -> dict[str | int, Field]:
        return {child.key: child for child in self.children}

    @property
    def state(self) -> str:
        """The value that the form was drawn from, for its hidden field `state`."""
        return json.dumps(self.value)

    def walk(self) -> Iterator[Field]:
        yield self
        for child in self.children:
            yield from child.walk()

    def at(self, path: str) -> Field:
        """The innermost control on the way to a place such as `args.url`."""
        key, _, rest = path.partition(".")
        return self.parts.get(path) or (self.parts[key].at(rest) if key in self.parts else self)

    # What the browser sent.

    def read(self) -> Any:
        """The value as it now stands, or ABSENT. Text that can't be read is noted in `errors`."""
        if self.pressed("remove"):
            return ABSENT
        value = self._read_control()
        numbered = {str(number): shape for number, shape in enumerate(self.shapes)}
        if (shape := numbered.get(self._sent(f"{self.name}:shape", ""), self.shape)) is not self.shape:
            self.errors.clear()
            return converted(value, shape, self.root)
        return self._grown(value) if self.pressed("add") else value

    @property
    def faults(self) -> dict[str, list[str]]:
        """The errors of this control and those inside it, by name."""
        return {field.name: field.errors for field in self.walk() if field.errors}

    def pressed(self, button: str) -> bool:
        return self.data is not None and self.data.get("do") == f"{button}:{self.name}"

    def _read_control(self) -> Any:
        if self.kind == "object":
            return self._read_object()
        if self.kind == "list":
            items = [value for child in self.children if (value := child.read()) is not ABSENT]
            return self.value if self.value is ABSENT else items
        if self.kind == "set":
            ticked = [name for name, on in self.ticks if on]
            return self.value if set(ticked) == set(self.members) else ticked or ABSENT
        if self.text == self.initial:
            return self.value
        if not self.text or (self.kind != "text" and self.text.isspace()):
            return "" if self.role in ("item", "extra") else ABSENT
        if self.kind in ("text", "reference") or (self.kind == "number" and self.references and "{{" in self.text):
            return self.text
        try:
            return typed_number(self.text) if self.kind == "number" else load_json(self.text).data
        except FormatError as error:
            self.errors.append(str(error))
            return self.text

    def _read_object(self) -> Any:
        held = {} if self.value is ABSENT else self.value
        place = {key: at for at, key in enumerate(held)}
        found = {}
        for child in sorted(self.children, key=lambda child: place.get(child.key, len(place))):
            key = child.key if child.key_text == typed_text(child.key) else child.key_text.strip()
            if (value := child.read()) is not ABSENT:
                if key in found or (not key and key != child.key):
                    child.errors.append(f"There are two values named {key}." if key else "Give this value a name.")
                found[key] = value
        return found if found or self.value is not ABSENT else ABSENT

    def _grown(self, value: Any) -> Any:
        if self.kind == "list":
            items = [] if value is ABSENT else value
            shape = shapes(self._item_schema(len(items)), self.root)[0]
            return [*items, shape.blank(self.root)]
        held = {} if value is ABSENT else value
        if not self.unfolded and self.shape.properties:
            return self.shape.blank(self.root)
        key = next(name for number in count(len(held) + 1) if (name := f"{self.adds or 'name'}{number}") not in held)
        return held | {key: shapes(self._extra_schema, self.root)[0].blank(self.root)}

    def _item_schema(self, place: int) -> Any:
        fixed = self.shape.schema.get("prefixItems") or []
        return fixed[place] if place < len(fixed) else self.shape.schema.get("items")

    @property
    def _extra_schema(self) -> Any:
        return self.shape.schema.get("additionalProperties")

    def _child(self, schema: Any, value: Any, key: str | int, name: str, role: str) -> Field:
        name = f"{self.name}.{name}"
        return Field(schema, value, self.data, references=self.references, parent=self, key=key, name=name, role=role)

    def _sent(self, name: str, unsent: str) -> str:
        return unsent if self.data is None else typed_text(self.data.get(name, unsent))


def _is_large(value: Any) -> bool:
    def values(value: Any) -> Iterator[Any]:
        yield value
        for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from values(each)

    return sum(1 for _ in islice(values(value), MOST_CONTROLS + 1)) > MOST_CONTROLS

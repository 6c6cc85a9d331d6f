"""A plan as text that imports to the same plan."""

import json
from typing import Any

import yaml

from plans.format.loading import NUMBER, PASTED


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, text: str) -> yaml.ScalarNode:
    # The emitter quotes what other YAML readers would misread; `1e3` is a number only to ours.
    quoted = "\n" in text or "{{" in text or NUMBER.match(text) or PASTED.match(text)
    style = "|" if "\n" in text.strip() else '"' if quoted else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def to_yaml(spec: Any) -> str:
    return yaml.dump(spec, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def to_json(spec: Any) -> str:
    return json.dumps(spec, indent=2, ensure_ascii=False) + "\n"

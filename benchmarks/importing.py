"""CPU time to read and check large plan files, and to refuse hostile ones: `python -m benchmarks.importing`."""

import json
import os
import time

import django

from plans.format.export import to_json, to_yaml
from plans.format.problems import FormatError
from plans.importers import read_source


def files(count: int = 5000) -> dict[str, str]:
    steps = [
        {"id": f"s{n}", "tool": "value", "args": {"value": f"{{{{ s{n - 1} }}}}" if n else 0}} for n in range(count)
    ]
    spec = {"goal": "A chain", "steps": steps}
    tasks = [{"task": f"Go on from $v{n - 1}.", "output": f"$v{n}"} for n in range(count)]
    chain = "".join(f"S{n}: ?IF ($v{n - 1} < 5) THEN @VALUE ($v{n - 1}) > $v{n}\n" for n in range(1, count - 1))
    return {
        f"YAML, {count:,} steps": to_yaml(spec),
        f"JSON, {count:,} steps": to_json(spec),
        f"Portia, {count:,} steps": json.dumps({"steps": tasks}),
        f"LTP, {count:,} steps": f"@VALUE (0) > $v0\n{chain}@RESPOND (ok)",
        "YAML alias bomb": "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
        "YAML nested 4,000,000 deep": "a: " + "[" * 4_000_000,
        "JSON nested 900,000 deep": '{"a":' * 900_000,
        "LTP nested 4,000,000 deep": "@X " + "(" * 4_000_000,
        "YAML, 100,000 steps": "goal: g\nsteps:\n" + "- {id: a, tool: value, args: {value: 1}}\n" * 100_000,
        "JSON, 100,000 steps": json.dumps(spec | {"steps": steps[:1] * 90_000}),
        "LTP, 100,000 steps": "@VALUE (1) > $x\n" * 100_000,
        "A file of 50 MB": "#" * 50_000_000,
    }


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from plans.tools.registry import installed  # It needs Django's apps.

    tools = installed()
    for name, text in files().items():
        start = time.process_time()
        try:
            outcome = f"read, {len(read_source(text, tools).problems)} problems"
        except FormatError as error:
            outcome = f"refused: {error}"
        print(f"{name:28} {time.process_time() - start:6.2f} s  {outcome[:90]}")


if __name__ == "__main__":
    main()

"""Split GSM8K for `planner eval`: python -m benchmarks.gsm8k ITEMS.jsonl FOLDER

The first 50 items are the test, the next 50 are for tuning prompts, and the rest become examples: their worked
solutions mark each calculation as `<<2*3=6>>`, which gives a step that its sentence describes.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

NUMBER = re.compile(r"\d*\.?\d+")
CALCULATION = re.compile(r"([^<>\n]*)<<([^=>]+)=(-?[\d.]+)>>([^<\n]*)")


def gold_plan(item: dict[str, Any]) -> dict[str, Any] | None:
    """None if the marked calculations don't end in the answer."""
    steps: list[dict[str, Any]] = []
    results: dict[float, str] = {}
    last = None
    for before, expression, result, after in CALCULATION.findall(item["answer"]):
        linked = NUMBER.sub(lambda found: results.get(float(found[0]), found[0]), expression)
        linked = re.sub(r"(?<=[\d)}])\s*([-+*/])\s*", r" \1 ", linked)
        name, said = f"step{len(steps) + 1}", (before + after).strip()[:120]
        steps.append({"id": name, "description": said, "tool": "calculate", "args": {"expression": linked}})
        results[last := float(result)] = f"{{{{ {name} }}}}"
    return {"steps": steps, "output": results[last]} if last is not None and last == item["gold"] else None


def main(source: Path, folder: Path) -> None:
    items = [json.loads(line) for line in source.read_bytes().splitlines()]
    examples = [{"question": item["question"], "plan": plan} for item in items[100:] if (plan := gold_plan(item))]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in {"test": items[:50], "tuning": items[50:100], "examples": examples}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        print(f"{folder / name}.jsonl: {len(rows)} items")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

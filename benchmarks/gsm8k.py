"""Split GSM8K for `planner eval`: python -m benchmarks.gsm8k ITEMS.jsonl FOLDER

The first 50 items are the test, the next 50 are for tuning prompts, and the rest become examples, with the plans
that their worked solutions spell.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

from plans.planning.worked import plan_of


def gold_plan(item: dict[str, Any]) -> dict[str, Any] | None:
    """None unless the solution is plain arithmetic that ends in the answer."""
    return plan_of(re.sub(r"<<.*?>>", "", item["answer"]).replace("####", "The answer is"))


def main(source: Path, folder: Path) -> None:
    items = [json.loads(line) for line in source.read_bytes().splitlines()]
    examples = [{"question": item["question"], "plan": plan} for item in items[100:] if (plan := gold_plan(item))]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in {"test": items[:50], "tuning": items[50:100], "examples": examples}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        print(f"{folder / name}.jsonl: {len(rows)} items")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

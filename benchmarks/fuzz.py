"""Fuzz the plan readers and the reference parser: `python -m benchmarks.fuzz [SECONDS] [SAMPLE...]`.

It needs atheris (`pip install atheris`). Any exception but a refusal, or an input that takes over five seconds, stops
it and is saved as a file in the temporary folder. Seconds are of CPU time, so a busy machine gets the same test.
"""

import os
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import atheris
import django

with atheris.instrument_imports(include=["plans.format", "plans.importers", "lark.lexer", "lark.parsers"]):
    from plans.format.export import to_json, to_yaml
    from plans.format.problems import FormatError
    from plans.format.references import BadReference, escape, resolve, split
    from plans.importers import read_source
    from tests.execution import ltp_reference

WORDS = """
PLAN_START PLAN_END @PARALLEL ?IF ?FOREACH IN THEN GOTO ON_FAIL RETRY(1) TERMINATE RE-PLAN @RESPOND IS_EMPTY contains
@EXEC_CODE @SELF_REFINE @LLM_EXTRACT @FETCH_PAGE @AGENT_SOLVE @SEND_EMAIL S1 S2: $a $a.b :int {{ }} ?? ?if foreach
respond notempty ``` <<: &a *a !!str --- steps: for_each: until: inputs: tool_id plan_inputs condition
"""


def main(seconds: str = "60", *samples: str) -> None:
    folder = Path(tempfile.mkdtemp(prefix="planner-fuzz-"))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from plans.tools.registry import installed  # It needs Django's apps.

    outcomes, end = Counter[str](), time.process_time() + float(seconds)

    def hang(*_: object) -> None:
        raise SystemError("This input has taken five seconds.")

    def attempt(data: bytes) -> None:
        if time.process_time() > end:
            print(f"No crash or hang in {seconds} s: {outcomes.total():,} inputs, {dict(outcomes)}", flush=True)
            os._exit(0)  # libFuzzer takes any other way out for a crash.
        signal.setitimer(signal.ITIMER_PROF, 5)
        outcomes[read(data)] += 1

    def read(data: bytes) -> str:
        text = data.decode(errors="replace")
        with suppress(BadReference):
            split(text)
        assert resolve(escape(text), {}) == text
        try:
            source = read_source(data, installed())
        except FormatError as error:
            assert all(problem.line for problem in error.problems)
            return "refused"
        if source.format in ("ltp", "portia"):
            # Whatever is wrong with a compiled plan is in the calls that its author wrote.
            assert all(str(problem.field).startswith(("tool", "args")) for problem in source.problems), source.problems
        for export in (to_yaml, to_json):
            assert read_source(export(source.spec), {}).spec == source.spec
        return source.format

    (corpus := folder / "corpus").mkdir()
    seeds = [ltp_reference.text_of(ltp_reference.program(seed)).encode() for seed in range(20)]
    seeds += [b"search tides > hits\nforeach $h $hits: ?if h > 4: value $h > big\nrespond big", b"{{ a.b[0] ?? 'c' }}"]
    for number, seed in enumerate([*seeds, *(Path(sample).read_bytes() for sample in samples)]):
        (corpus / str(number)).write_bytes(seed)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in WORDS.split()))
    options = {"verbosity": 0, "dict": folder / "words", "artifact_prefix": f"{folder}/"}
    atheris.Setup([sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in options.items())], attempt)
    signal.signal(signal.SIGPROF, hang)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])

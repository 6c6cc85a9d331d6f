"""A run's inputs."""

from collections.abc import Mapping
from typing import Any

from jsonschema.exceptions import best_match
from referencing.exceptions import Unresolvable

from plans.format.problems import FormatError, Problem
from plans.format.spec import PlanSpec
from plans.format.tooling import validator


def complete_inputs(spec: PlanSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """Add the defaults and check the types; raise `FormatError` naming each input that is wrong."""
    takes = ", ".join(spec.inputs) or "none"
    faults = {name: f"The plan has no input {name}. It takes {takes}." for name in given if name not in spec.inputs}
    for name, schema in spec.inputs.items():
        if name in given:
            try:
                if error := best_match(validator(schema).iter_errors(given[name])):
                    faults[name] = f"{error.message[:300]}."
            except Unresolvable as error:
                faults[name] = f"The input's schema points at something that isn't in it: {error}."
        elif "default" not in schema:
            faults[name] = f"The input {name} is required."
    if faults:
        raise FormatError(*(Problem(message, field=f"inputs.{name}") for name, message in faults.items()))
    return {name: given.get(name, schema.get("default")) for name, schema in spec.inputs.items()}

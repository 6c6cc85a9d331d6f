"""Bringing a plan file into a namespace."""

from plans.access import Actor
from plans.errors import Invalid
from plans.format.problems import FormatError, Problem
from plans.importers import read_source
from plans.models import Namespace, Plan, Role
from plans.review import Origin, create_plan
from plans.tools.registry import tools_for


def import_plan(namespace: Namespace, source: str | bytes, *, by: Actor, format: str | None = None) -> Plan:
    """Make a draft from a file's text. A plan from another product may name tools that we lack: the draft says so."""
    by.require(Role.AUTHOR, namespace.pk)
    try:
        read = read_source(source, tools_for(namespace), format)
    except FormatError as error:
        raise Invalid(*error.problems) from None
    foreign = read.format in ("portia", "ltp")
    if any(not foreign or problem.field != "tool" for problem in read.problems):
        raise Invalid(*read.problems)
    return create_plan(namespace, read.spec, by=by, origin=Origin.IMPORTED, lenient=foreign, **read.columns(source))


def validate_source(namespace: Namespace, source: str | bytes, format: str | None = None) -> list[Problem]:
    """Every problem of a plan file, with its line; none if it can run in this namespace."""
    try:
        return read_source(source, tools_for(namespace), format).problems
    except FormatError as error:
        return error.problems

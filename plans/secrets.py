"""Handing a secret to the one call that may have it, and keeping it out of everything else."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from plans import masking
from plans.format.footprint import host_of, reach_of
from plans.format.graph import templates
from plans.format.problems import Problem, suggestion
from plans.format.references import paths
from plans.format.spec import parse, walk
from plans.format.tooling import ANY, Args, ToolSpec
from plans.models import Secret
from plans.pooling import release_connection
from plans.tools import ToolError

_ELSEWHERE = ("host", "database", "command", "server")


def reveal(namespace_id: int, names: Collection[str], tool: ToolSpec, args: Args) -> dict[str, str]:
    """The values of the secrets that a call uses. `args` are resolved, with the secrets masked."""
    if not names:
        return {}
    found = {secret.name: secret for secret in Secret.objects.filter(namespace_id=namespace_id, name__in=names)}
    hosts = _hosts(tool, args, found.values())
    for name in sorted(names):
        if fault := _missing(name, ()) if name not in found else _refusal(found[name], tool, args, hosts):
            raise ToolError(fault, permanent=True)
    release_connection()
    return {name: secret.value for name, secret in found.items()}


def fill(
    settings: dict[str, str], namespace_id: int, owner: str, url: str = ""
) -> tuple[dict[str, str], dict[str, str]]:
    """Put secrets into the environment or headers of a command or MCP server. Gives those, and the secrets used."""
    used: dict[str, str] = {}

    def value_of(match: re.Match[str]) -> str:
        if not (secret := Secret.objects.filter(namespace_id=namespace_id, name=match[1]).first()):
            raise ToolError(_missing(match[1], ()), permanent=True)
        named = owner in secret.tool_list if secret.tool_list else bool(secret.host_list)
        if not named or (secret.host_list and not any(_covers(entry, host_of(url)) for entry in secret.host_list)):
            raise ToolError(f"The hosts and tools of the secret {secret} don't include {owner}.", permanent=True)
        if url and not secret.host_list:  # Any admin can give a server that name, or another URL.
            raise ToolError(f"The secret {secret} must list {host_of(url)} among its hosts.", permanent=True)
        used[secret.name] = secret.value
        return secret.value

    return {name: re.sub(r"\{\{\s*secrets\.(\w+)\s*\}\}", value_of, text) for name, text in settings.items()}, used


def secret_problems(spec: Any, namespace_id: int, tools: Mapping[str, ToolSpec]) -> list[Problem]:
    """What `reveal` is sure to refuse in an otherwise valid plan."""
    if "secrets" not in json.dumps(spec):
        return []
    problems = []
    uses = [
        (step, field, str(path.keys[0]))
        for step in walk(parse(spec).steps)
        for field, template in templates(step)
        for path in paths(template)
        if path.root == "secrets"
    ]
    known = {secret.name: secret for secret in Secret.objects.filter(namespace_id=namespace_id)}
    for step, field, name in uses:
        tool = tools[str(step.tool)]
        hosts = {each.name for each in reach_of(tool, step.args) if each.kind == "host"}
        if name not in known:
            problems.append(Problem(_missing(name, known), step.id, field))
        elif fault := _refusal(known[name], tool, step.args, None if ANY in hosts else hosts):
            problems.append(Problem(fault, step.id, field))
    return problems


def redact(value: Any, namespace_id: int) -> Any:
    """The value with all of the namespace's secrets hidden."""
    return masking.hide(value, _values(namespace_id))


def to_hide(namespace_id: int, named: Collection[str], tool: ToolSpec, args: Args) -> dict[str, str]:
    """The secrets that may not survive in what a call yields: those that its plan names, and any distinctive one.

    What one plan sent, another can read back from a log or a table. Hiding a PIN there would spoil ordinary data.
    """
    if not (named or tool.untrusted or (tool.reach and any(tool.reach(args)))):
        return {}  # Most steps see nothing from outside, and so cost no query.
    known = _values(namespace_id).items()
    return {name: value for name, value in known if name in named or len(value) >= masking.DISTINCTIVE}


def _values(namespace_id: int) -> dict[str, str]:
    values = dict(Secret.objects.filter(namespace_id=namespace_id).values_list("name", "value"))
    release_connection()
    return values


def _missing(name: str, known: Collection[str]) -> str:
    return f"There is no secret {name}.{suggestion(name, known)} An admin adds one under Secrets."


def _hosts(tool: ToolSpec, args: Args, secrets: Collection[Secret]) -> set[str]:
    hosts = {each.name for each in reach_of(tool, args) if each.kind == "host"}
    urls = [str(value) for name, value in args.items() if tool.formats.get(name) == "uri"]
    if len(urls) == 1 and "://" not in urls[0] and hosts == {ANY}:
        # The whole URL is a masked secret, as with a chat webhook.
        return {host_of(secret.value) for secret in secrets} - {ANY} or hosts
    return hosts


def _refusal(secret: Secret, tool: ToolSpec, args: Args, hosts: set[str] | None) -> str | None:
    """Say why a call may not have a secret. `hosts` is None if only the run will tell."""
    if tool.delegates or tool.name == "llm":
        return f"The secret {secret} can't go to {tool.name}, which would show it to a model."
    if tool.reach and not any(each.kind in _ELSEWHERE for each in reach_of(tool, args)):
        return f"The secret {secret} can't go to {tool.name}, which could only store it or show it."
    if tool.name not in secret.tool_list and (secret.tool_list or not secret.host_list):
        return f"The secret {secret} may go only to {', '.join(secret.tool_list) or 'no tool'}, not to {tool.name}."
    if secret.host_list and hosts is not None:
        others = sorted(host for host in hosts if not any(_covers(entry, host) for entry in secret.host_list))
        # A URL in some argument's text doesn't make that URL the place where the call goes.
        relayed = any(each.kind == "server" for each in reach_of(tool, args))
        addressed = ("uri" in tool.formats.values() and not relayed) or tool.name in secret.tool_list
        if others or not hosts or not addressed:
            target = others[0] if others and others[0] != ANY else f"this call of {tool.name}"
            return f"The secret {secret} may go only to {', '.join(secret.host_list)}, not to {target}."
    return None


def _covers(entry: str, host: str) -> bool:
    spellings = {host, re.sub(r":\d+$", "", host)}
    return any(each == entry or (entry.startswith("*.") and each.endswith(entry[1:])) for each in spellings)

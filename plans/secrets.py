"""Handing a secret to the one call that may have it, and keeping it out of everything else."""

import json
import re
from base64 import b64encode
from collections.abc import Collection, Mapping
from functools import lru_cache
from html import escape
from typing import Any
from urllib.parse import quote, quote_plus

from plans.format.footprint import host_of, reach_of
from plans.format.graph import templates
from plans.format.problems import Problem, suggestion
from plans.format.references import paths
from plans.format.spec import parse, walk
from plans.format.tooling import ANY, Args, ToolSpec
from plans.models import Secret
from plans.tools import ToolError


def reveal(namespace_id: int, names: Collection[str], tool: ToolSpec, args: Args) -> dict[str, str]:
    """The values of the secrets that a call uses. `args` are resolved, with the secrets masked."""
    if not names:
        return {}
    found = {secret.name: secret for secret in Secret.objects.filter(namespace_id=namespace_id, name__in=names)}
    hosts = _hosts(tool, args, found.values())
    for name in sorted(names):
        if fault := _missing(name, ()) if name not in found else _refusal(found[name], tool, hosts):
            raise ToolError(fault, permanent=True)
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
        elif fault := _refusal(known[name], tool, None if ANY in hosts else hosts):
            problems.append(Problem(fault, step.id, field))
    return problems


def redact(value: Any, namespace_id: int, names: Collection[str] | None = None) -> Any:
    """The value with these secrets (or all of the namespace's) hidden, however they are spelt in it."""
    if names is not None and not names:
        return value
    rows = Secret.objects.filter(namespace_id=namespace_id)
    return hide(value, dict((rows if names is None else rows.filter(name__in=names)).values_list("name", "value")))


def hide(value: Any, secrets: Mapping[str, str]) -> Any:
    for name, secret in sorted(secrets.items(), key=lambda each: -len(each[1])):
        value = _hide(value, _spellings(secret), f"[secret {name}]") if secret else value
    return value


def _missing(name: str, known: Collection[str]) -> str:
    return f"There is no secret {name}.{suggestion(name, known)} An admin adds one under Secrets."


def _hosts(tool: ToolSpec, args: Args, secrets: Collection[Secret]) -> set[str]:
    hosts = {each.name for each in reach_of(tool, args) if each.kind == "host"}
    urls = [str(value) for name, value in args.items() if tool.formats.get(name) == "uri"]
    if len(urls) == 1 and "://" not in urls[0] and hosts == {ANY}:
        # The whole URL is a masked secret, as with a chat webhook.
        return {host_of(secret.value) for secret in secrets} - {ANY} or hosts
    return hosts


def _refusal(secret: Secret, tool: ToolSpec, hosts: set[str] | None) -> str | None:
    """Say why a call may not have a secret. `hosts` is None if only the run will tell."""
    if tool.delegates or tool.name == "llm":
        return f"The secret {secret} can't go to {tool.name}, which would show it to a model."
    if tool.name not in secret.tool_list and (secret.tool_list or not secret.host_list):
        return f"The secret {secret} may go only to {', '.join(secret.tool_list) or 'no tool'}, not to {tool.name}."
    if secret.host_list and hosts is not None:
        others = sorted(host for host in hosts if not any(_covers(entry, host) for entry in secret.host_list))
        # A URL in some argument's text doesn't make that URL the place where the call goes.
        addressed = "uri" in tool.formats.values() or tool.name in secret.tool_list
        if others or not hosts or not addressed:
            target = others[0] if others and others[0] != ANY else f"this call of {tool.name}"
            return f"The secret {secret} may go only to {', '.join(secret.host_list)}, not to {target}."
    return None


def _covers(entry: str, host: str) -> bool:
    spellings = {host, re.sub(r":\d+$", "", host)}
    return any(each == entry or (entry.startswith("*.") and each.endswith(entry[1:])) for each in spellings)


@lru_cache(maxsize=256)
def _spellings(secret: str) -> re.Pattern[str]:
    as_json = json.dumps(secret)[1:-1]
    forms = {secret, secret.strip(), repr(secret)[1:-1], escape(secret), secret.encode().hex()}
    forms |= {as_json, as_json.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
    forms |= {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    data = secret.encode()
    encoded = {b64encode(data).decode()}
    # Inside longer base64, as in Basic authentication, it has three spellings, less the edges that neighbours share.
    for shift in range(3):
        core = b64encode(bytes(shift) + data).decode()[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3]
        encoded |= {core} if len(core) >= 6 else set()
    forms |= encoded | {each.translate(str.maketrans("+/", "-_")) for each in encoded}
    forms |= {quote(each, safe="") for each in encoded}
    # Case is ignored because percent-escapes, hex and header names change it.
    return re.compile("|".join(map(re.escape, sorted(forms - {""}, key=len, reverse=True))), re.IGNORECASE)


def _hide(value: Any, spellings: re.Pattern[str], mask: str) -> Any:
    if isinstance(value, str):
        return spellings.sub(mask, value)
    if isinstance(value, dict):
        return {_hide(key, spellings, mask): _hide(each, spellings, mask) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_hide(each, spellings, mask) for each in value]
    if value is None or isinstance(value, bool):
        return value
    # A number, bytes or an object: it stays what it is unless its text gives the secret away.
    return hidden if (hidden := spellings.sub(mask, str(value))) != str(value) else value

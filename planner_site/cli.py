"""The `planner` command."""

import ast
import gc
import os
import sys
from difflib import get_close_matches
from pathlib import Path

from planner_site import __version__

COMMANDS = Path(__file__).parent / "management" / "commands"
GROUPS = {
    "Start here": "serve run",
    "Plans": "plan import ltp list status validate estimate optimize diagram export templates",
    "Decisions": "approvals approve deny",
    "Runs": "execute execute-step watch cancel replan history",
    "Accounts": "adduser token",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115  Some supervisors close it.
    words = sys.argv[1:]
    if words in ([], ["-h"], ["--help"], ["help"]):
        print(overview())
    elif words in (["--version"], ["version"]):
        print(__version__)
    else:
        _dispatch(*([*words[1:], "--help"] if words[0] == "help" else words))


def overview() -> str:
    """Our commands with the first line of each one's module, which is read as text so that nothing has to load."""
    left = {path.stem.replace("_", "-"): path for path in sorted(COMMANDS.glob("[a-z]*.py"))}
    lines = ["Usage: planner COMMAND [--json] [--help]"]
    for title, names in (GROUPS | {"Running the service": " ".join(left)}).items():
        lines += ["", title]
        for name in names.split():
            if path := left.pop(name, None):
                summary = ast.get_docstring(ast.parse(path.read_bytes())) or ""
                lines.append(f"  {name:14}{''.join(summary.splitlines()[:1])}")
    return "\n".join([*lines, "", "Django's own commands, such as changepassword and shell, work too."])


def _dispatch(name: str, *arguments: str) -> None:
    # Loading makes next to no garbage, and looking for it, there and again at exit, is a fifth of a short command.
    gc.disable()
    import django
    from django.core.management import CommandParser, execute_from_command_line, get_commands, handle_default_options

    loader = CommandParser(add_help=False, allow_abbrev=False)
    loader.add_argument("--settings")
    loader.add_argument("--pythonpath")
    handle_default_options(loader.parse_known_args(arguments)[0])
    django.setup()
    gc.freeze()
    gc.enable()
    if (module := name.replace("-", "_")) not in get_commands():
        near = get_close_matches(module, get_commands(), n=1)
        hint = f"Did you mean {near[0].replace('_', '-')}?" if near else "See planner --help."
        sys.exit(f"There is no command {name}. {hint}")
    execute_from_command_line(["planner", module, *arguments])

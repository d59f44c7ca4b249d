"""The commands and their flags, from the command line itself."""

import inspect
from typing import Any

from typer.main import get_command

from generators.markup import page, prose, table
from rightreason.app.cli.main import cli


def _leaves(command: Any, path: tuple[str, ...] = ()) -> dict[str, Any]:
    if not hasattr(command, "commands"):
        return {" ".join(path): command}
    found = [_leaves(child, (*path, name)) for name, child in command.commands.items()]
    return {name: leaf for group in found for name, leaf in group.items()}


_ROOT: Any = get_command(cli)
COMMANDS = _leaves(_ROOT)


def _in_order_of_work() -> list[str]:
    order = _ROOT.list_commands(None)
    return sorted(COMMANDS, key=lambda name: order.index(name.split()[0]))


def _flags(parameter: Any) -> list[str]:
    return [flag for flag in parameter.opts + parameter.secondary_opts if flag.startswith("--")]


def _argument(parameter: Any) -> str:
    word = (parameter.metavar or parameter.name.removesuffix("s")).upper().strip("[].")
    return (word if parameter.required else f"[{word}]") + "..." * (parameter.nargs == -1)


def _usage(name: str) -> str:
    arguments = [_argument(each) for each in COMMANDS[name].params if not _flags(each)]
    return f"`{' '.join([name, *arguments])}`"


def _quoted(words: list[str]) -> str:
    return " ".join(f"`{word}`" for word in words)


def flags_table() -> str:
    rows = [
        (_usage(name), _quoted([flag for each in COMMANDS[name].params for flag in _flags(each)]))
        for name in _in_order_of_work()
    ]
    return table(["Command", "Flags"], rows)


def _row(parameter: Any) -> tuple[str, str, str]:
    default = parameter.default
    if parameter.required:
        shown = "required"
    elif default is None or default is False or default in ((), [], "") or callable(default):
        shown = ""
    else:
        shown = "on" if default is True else f"`{default}`"
    return _quoted(_flags(parameter) or [_argument(parameter)]), shown, parameter.help or ""


def commands_page() -> str:
    parts = ["What `rightreason COMMAND --help` prints, in the order of the work."]
    for name in _in_order_of_work():
        about, _, example = inspect.cleandoc(COMMANDS[name].help).partition("Example: ")
        parts += [
            f"## {name}",
            prose(about),
            f"```sh\n{example.strip()}\n```",
            table(["Takes", "Default", "Meaning"], map(_row, COMMANDS[name].params)),
        ]
    return page("Commands", *parts)

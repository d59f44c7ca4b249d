"""The `rightreason` command on a server, which lacks the libraries for agents and analysis."""

import sys

from rightreason.app.cli import main as cli


def main() -> None:
    try:
        cli.main()
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: This command needs {error.name}, which a survey's server does not have. "
            "Run it on your own computer; README.md in the deployed folder says how to bring the "
            "answers there."
        )

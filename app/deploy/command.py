"""The `rightreason` command on a server, which lacks the libraries for agents and analysis."""

import os
import sys
from pathlib import Path

from rightreason.app.cli import main as cli
from rightreason.db.connection.engines import VARIABLE
from rightreason.db.home.requests import COMMAND


def main() -> None:
    if sys.argv[1:] == [COMMAND]:
        from rightreason.app.deploy.answering import answer_request

        answer_request(Path("study").resolve(), os.environ.get(VARIABLE))
        return
    try:
        cli.main(on_server=True)
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: This command needs {error.name}, which a survey's server does not have. "
            "Run it on your own computer."
        )

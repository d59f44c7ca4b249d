"""Checking that a study reached the server whole, before it replaces the one that is running.

python -m rightreason.app.deploy.upload STUDY
"""

import sys
from pathlib import Path

from rightreason.app.survey.server import load_rendered
from rightreason.study.errors import UserError

if __name__ == "__main__":
    try:
        load_rendered(Path(sys.argv[1]))
    except UserError as error:
        sys.exit(str(error))

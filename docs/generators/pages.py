"""Which files are generated, wholly or in part."""

import json
from pathlib import Path

from generators.commands import commands_page, flags_table
from generators.gallery_page import gallery_part
from generators.markup import with_part
from generators.python_names import python_page, with_new_names
from generators.study_keys import keys_page
from rightreason.study.schema import study_schema

DOCS = Path(__file__).parents[1]


def generated() -> dict[Path, str]:
    """What each file should hold."""
    schema = study_schema()
    surface, gallery = DOCS / "reference.md", DOCS / "gallery.md"
    promised = with_new_names(surface.read_text(encoding="utf-8"))
    return {
        DOCS / "study.schema.json": json.dumps(schema, indent=2) + "\n",
        DOCS / "reference/settings.md": keys_page(schema),
        DOCS / "reference/commands.md": commands_page(),
        DOCS / "reference/python.md": python_page(promised),
        surface: with_part(promised, flags_table()),
        gallery: with_part(gallery.read_text(encoding="utf-8"), gallery_part()),
    }

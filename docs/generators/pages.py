"""Which files are generated, wholly or in part."""

import json
from pathlib import Path

from generators.commands import commands_page, flags_table
from generators.markup import table, with_part
from generators.python_names import python_page, with_new_names
from generators.study_keys import keys_page
from rightreason.study.schema import study_schema
from rightreason.study.templates import template_description, template_names

DOCS = Path(__file__).parents[1]


def generated() -> dict[Path, str]:
    """What each file should hold."""
    schema = study_schema()
    surface, designs = DOCS / "reference.md", DOCS / "choose-a-design.md"
    promised = with_new_names(surface.read_text(encoding="utf-8"))
    templates = [(f"`{name}`", template_description(name)) for name in template_names()]
    return {
        DOCS / "study.schema.json": json.dumps(schema, indent=2) + "\n",
        DOCS / "reference/settings.md": keys_page(schema),
        DOCS / "reference/commands.md": commands_page(),
        DOCS / "reference/python.md": python_page(promised),
        surface: with_part(promised, flags_table()),
        designs: with_part(
            designs.read_text(encoding="utf-8"), table(["Template", "Design"], templates)
        ),
    }

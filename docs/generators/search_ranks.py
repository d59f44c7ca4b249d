"""An MkDocs hook: in a search, pages that say how to do a thing come before lists and records."""

from mkdocs.structure.pages import Page

LISTS_AND_RECORDS = (
    "architecture.md",
    "evidence/",
    "gallery.md",
    "reference.md",
    "reference/commands.md",
    "reference/python.md",
    "reference/settings.md",
)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri.startswith(LISTS_AND_RECORDS):
        page.meta["search"] = {"boost": 0.5}
    return markdown

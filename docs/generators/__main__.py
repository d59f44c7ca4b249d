"""Bring every generated page up to date."""

from generators.pages import DOCS, generated
from rightreason.study.files import write_text

for path, text in generated().items():
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(path, text)
        print(f"Wrote {path.relative_to(DOCS.parent)}")

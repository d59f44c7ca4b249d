"""The researcher's texts as HTML. They may hold no HTML, and show only files that were rendered."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from rightreason.db.fieldwork.versions import Version
from rightreason.study.text import markup

_TEXTS_CACHED = 4096
_OPTIONS = MarkdownIt().options
_LINK = Markup('<a href="{}" target="_blank" rel="noopener">')
# With its size stated, the page does not jump when the file arrives.
_FILE = 'class="figure" src="clips/{name}" width="{clip.width}" height="{clip.height}"'
_ELEMENTS = {
    "image": Markup(f'<img {_FILE} alt="{{words}}">'),
    "video": Markup(
        f'<video {_FILE} aria-label="{{words}}" controls playsinline preload="metadata"></video>'
    ),
    "document": Markup('<a href="clips/{name}" target="_blank" rel="noopener">{words}</a>'),
}


def _clip_name(target: str, version: Version | None) -> str | None:
    return version.manifest.text_files.get(markup.own_file(target) or "") if version else None


def _embedded(words: str, target: str, version: Version | None) -> Markup:
    if version is None or not (name := _clip_name(target, version)):
        return escape(words)
    clip = version.manifest.clips[name]
    return _ELEMENTS[clip.media].format(name=name, clip=clip, words=words)


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        words = self.renderInlineAsText(tokens[idx].children, options, env)
        return str(_embedded(words, str(tokens[idx].attrs["src"]), env["version"]))

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        target = str(tokens[idx].attrs["href"])
        name = _clip_name(target, env["version"])
        # The survey serves no other path, so such a link is left as its words.
        env["linked"] = bool(name) or markup.own_file(target) is None
        return str(_LINK.format(f"clips/{name}" if name else target)) if env["linked"] else ""

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</a>" if env["linked"] else ""

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<div class="table" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>"


_renderer = _Renderer()


@lru_cache(_TEXTS_CACHED)
def markdown(text: str, version: Version | None = None) -> Markup:
    return Markup(_renderer.render(markup.parse(text), _OPTIONS, {"version": version}))


@lru_cache(_TEXTS_CACHED)
def literal(text: str, version: Version | None = None) -> Markup:
    """A question or an option: every character as it was typed, but for its pictures."""
    parts = markup.split_pictures(text)
    return Markup().join(
        _embedded(words, target, version) if target else words for words, target in parts
    )

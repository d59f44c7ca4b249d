"""Tables for a paper. They compile with pdfLaTeX and booktabs alone, whatever their text holds."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from rightreason.study.files import write_text

# What fits on a page of the article class in small type, in characters and lines.
_PAGE_WIDTH, _PAGE_HEIGHT = 82, 45
_COLUMN_GAP, _LONGEST_WORD = 2, 30
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_MATH = {
    **{
        letter: f"\\{name}"
        for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)
    },
    **{"−": "-", "′": "'", "²": "^2", "×": r"\times", "±": r"\pm", "≤": r"\leq", "≥": r"\geq"},
}
_COMMANDS = {
    **{mark: f"${command}$" for mark, command in _MATH.items()},
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    # A line break before one of these would take it for its argument.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "\N{NO-BREAK SPACE}": "~",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
}
_EVERY_ENGINE = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-ýÿ“”‘’–—…]")
_NEEDS_T1 = "ÐðÞþŊŋĐđ«»‹›‚„ĄąĘęĮįŲųǪǫ˛"
ANY_CHARACTER = r"""% pdfLaTeX prints the code point of a character that it cannot set.
\providecommand{\anychar}[3][]{\ifdefined\Umathcode#2\else
  \ifcsname u8:\detokenize{#2}\endcsname{#1#2}\else{[U+#3]}\fi\fi}"""


def _character(mark: str) -> str:
    if mark in _COMMANDS:
        return _COMMANDS[mark]
    if _EVERY_ENGINE.match(mark):
        return mark
    if unicodedata.category(mark) in ("Cc", "Cs", "Cn") or mark == "\N{REPLACEMENT CHARACTER}":
        return f"{{[U+{ord(mark):04X}]}}"
    font = r"[\fontencoding{T1}\selectfont]" if mark in _NEEDS_T1 else ""
    return rf"\anychar{font}{{{mark}}}{{{ord(mark):04X}}}"


def _plain(cell: object) -> str:
    """The text on one line, with no break allowed inside an interval."""
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    return re.sub(r"(\[\S+,) (?=\S+\])", "\\1\N{NO-BREAK SPACE}", text)


def _escaped(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return re.sub("-(?=-)", "-{}", "".join(map(_character, text)))


def as_latex(text: str) -> str:
    """One paragraph, which needs `ANY_CHARACTER` before it."""
    return _escaped(_plain(text))


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """The widest columns give way until the table fits, but break no word of a usual length."""
    columns = list(zip(*rows, strict=True))
    most = [max(1, *map(len, column)) for column in columns]
    least = [min(max(map(len, " ".join(each).split(" "))), _LONGEST_WORD) for each in columns]
    for cap in range(_PAGE_WIDTH, 0, -1):
        widths = [max(low, min(high, cap)) for low, high in zip(least, most, strict=True)]
        if sum(widths) + _COLUMN_GAP * len(widths) <= _PAGE_WIDTH:
            break
    return widths


def _row(cells: Sequence[str], widths: Sequence[int]) -> tuple[str, int]:
    """The row's source, and how many lines it takes."""
    wrapped = [
        list(map(_escaped, textwrap.wrap(cell, width, break_on_hyphens=False)))
        for cell, width in zip(cells, widths, strict=True)
    ]
    stacked = (
        r"\begin{tabular}[t]{@{}l@{}}" + r" \\ ".join(lines) + r"\end{tabular}"
        if len(lines) > 1
        else "".join(lines)
        for lines in wrapped
    )
    return " & ".join(stacked) + r" \\", max([1, *map(len, wrapped)])


def _pages(rows: Sequence[tuple[str, int]], height: int) -> Iterator[list[str]]:
    page: list[str] = []
    used = 0
    for source, lines in rows:
        if page and used + lines > height:
            yield page
            page, used = [], 0
        page.append(source)
        used += lines
    yield page


def write_latex(path: Path, frame: pd.DataFrame, caption: str) -> None:
    """Write formatted cells. Wide ones wrap, and a long table takes several pages."""
    cells = [list(map(_plain, row)) for row in (frame.columns, *frame.itertuples(index=False))]
    widths = _widths(cells) if frame.shape[1] else []
    (header, lines), *rows = (_row(row, widths) for row in cells)
    tables = [
        [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{as_latex(caption)}{' (continued)' if number else ''}}}",
            rf"\begin{{tabular}}{{{'l' * max(1, len(widths))}}}",
            *(r"\toprule", header, r"\midrule", *page, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        for number, page in enumerate(_pages(rows, _PAGE_HEIGHT - lines))
    ]
    # LaTeX holds back only so many tables.
    text = "\n\\clearpage\n".join(map("\n".join, tables)) + "\n"
    write_text(path, f"{ANY_CHARACTER}\n{text}" if r"\anychar" in text else text)

"""A study's data as a Psych-DS dataset, with a codebook."""

import tomllib
from pathlib import Path

import pandas as pd

from rightreason.analysis.dataset import ALL_VERSIONS, Dataset, load_dataset
from rightreason.analysis.planning.preregistration import load_preregistration
from rightreason.analysis.r_script import write_r_script
from rightreason.analysis.report.page import write_results
from rightreason.analysis.tables import write_csv
from rightreason.study.progress import Progress, silent

RECRUITER_IDS = "recruiter-ids.csv"


def export(
    folder: Path | str,
    out: Path | str,
    *,
    simulated: bool = False,
    database: str | None = None,
    recruiter_ids: bool = False,
    excel: bool = False,
    progress: Progress = silent,
) -> dict[str, pd.DataFrame]:
    """Write everyone's participants, trials and answers tables into `out`, and return them.

    Beside them go a codebook, and an R script that repeats the planned tests.
    Recruiter ids are written only if asked for, and then outside `data/`. With `excel`, the
    tables are also written to `excel/`, in the form that Excel needs. The look is logged.
    """
    out, frozen = Path(out), load_preregistration(Path(folder))
    data = load_dataset(
        folder,
        simulated=simulated,
        database=database,
        version=ALL_VERSIONS,
        recruiter_ids=recruiter_ids,
        purpose="export",
        out=out,
        progress=progress,
    )
    included = data.participants.loc[data.participants["included"], "participant"]
    started = data.participants["started_at"].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    tables = {"participants": data.participants.assign(started_at=started)}
    for name, rows in (("trials", data.trials), ("answers", data.answers)):
        tables[name] = rows.assign(included=rows["participant"].isin(included))
    tables = {name: table.assign(simulated=simulated) for name, table in tables.items()}
    for name, table in tables.items():
        write_csv(out / "data" / f"study-{name}_data.csv", table, spreadsheet=False)
        # An earlier copy could hold someone who has since withdrawn.
        (out / "excel" / f"{name}.csv").unlink(missing_ok=True)
        if excel:
            write_csv(out / "excel" / f"{name}.csv", table)

    codebook = _codebook(tables)
    write_csv(out / "codebook.csv", codebook.assign(simulated=simulated))
    write_csv(out / "questions.csv", _questions(data).assign(simulated=simulated))
    write_results(out / "dataset_description.json", _description(data, codebook))
    write_r_script(out, data.default_version(), frozen)
    if recruiter_ids:
        ids = pd.DataFrame(data.recruiter_ids.items(), columns=["participant", "recruiter_id"])
        write_csv(out / RECRUITER_IDS, ids)
    else:
        # An earlier export's ids must not travel with one that was meant to be without them.
        (out / RECRUITER_IDS).unlink(missing_ok=True)
    return tables


def _codebook(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    meanings = tomllib.loads(Path(__file__).with_name("codebook.toml").read_text(encoding="utf-8"))
    kinds = {"b": "boolean", "i": "integer", "f": "number"}
    return pd.DataFrame(
        {
            "table": name,
            "column": column,
            "type": kinds.get(table[column].dtype.kind, "text"),
            "description": f"The level of the factor '{column.removeprefix('factor_')}'."
            if column.startswith("factor_")
            else meanings[column],
        }
        for name, table in tables.items()
        for column in table.columns
    )


def _questions(data: Dataset) -> pd.DataFrame:
    """Each question's wording, with a row for each of its options."""
    rows = []
    for version, study in data.studies.items():
        for question in study.questions:
            asked = {"version": version, "question": question.id, "kind": question.kind}
            asked["text"] = question.text
            parts = [("row", each) for each in question.lines(_unshuffled)]
            parts += [("option", each) for each in question.choices(study.word, _unshuffled)]
            rows += [
                {**asked, "entry": entry, "value": option.value, "label": option.label}
                for entry, option in parts
            ] or [asked]
    return pd.DataFrame(rows)


def _unshuffled(size: int) -> list[int]:
    return list(range(size))


def _description(data: Dataset, codebook: pd.DataFrame) -> dict[str, object]:
    who = "SIMULATED participants, not people," if data.simulated else "participants"
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": data.study.title + " (simulated)" * data.simulated,
        "description": (
            f"Answers from {len(data.participants)} {who} in a study run with rightreason. "
            "Everyone who arrived is here; the column `included` marks those analysed."
        ),
        "version": "rightreason export format 1",
        "identifier": list(data.studies),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": row.column, "description": row.description}
            for row in codebook.drop_duplicates("column").itertuples()
        ],
    }

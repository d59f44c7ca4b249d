"""A study's data as a Psych-DS dataset, with a codebook."""

import tomllib
from pathlib import Path

import pandas as pd

from rightreason.analysis.dataset import ALL_VERSIONS, Dataset, load_dataset
from rightreason.analysis.grammar import counted
from rightreason.analysis.planning.preregistration import load_preregistration
from rightreason.analysis.r_script import write_r_script
from rightreason.analysis.report.page import write_results
from rightreason.analysis.scales import describe_scale
from rightreason.analysis.tables import write_csv
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.study import Study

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

    Args:
        folder: The study's folder.
        out: The folder to write to.
        simulated: Take the simulated participants, and not the real ones.
        database: A database URL. By default `responses.db` in the folder.
        recruiter_ids: Include the recruiter's ids.
        excel: Also write the tables as Excel needs them.
        progress: Called with `(task, done, total)`.

    Returns:
        The tables, by name.

    Example:
        >>> len(rightreason.export("my-study", "export", simulated=True)["participants"])
        12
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
    for name, rows in (("trials", data.trials), ("answers", _with_unseen_pages(data))):
        tables[name] = rows.assign(included=rows["participant"].isin(included))
    tables = {name: table.assign(simulated=simulated) for name, table in tables.items()}
    for name, table in tables.items():
        write_csv(out / "data" / f"study-{name}_data.csv", table, spreadsheet=False)
        # An earlier copy could hold someone who has since withdrawn.
        (out / "excel" / f"{name}.csv").unlink(missing_ok=True)
        if excel:
            write_csv(out / "excel" / f"{name}.csv", table)

    codebook = _codebook(tables, data.study)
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


def _with_unseen_pages(data: Dataset) -> pd.DataFrame:
    """The answers, and a row for each question outside trials that a finisher was never shown."""
    finished, key = (
        data.participants[data.participants["status"] == "completed"],
        ["participant", "block", "question"],
    )
    due = pd.DataFrame(
        [
            (version, block, practice, question)
            for version, study in data.studies.items()
            for block, practice, questions in (
                *((None, False, page.questions) for page in study.pages),
                *((each.name, each.practice, each.after) for each in study.blocks),
            )
            for question in questions
        ],
        columns=["version", "block", "practice", "question"],
    ).astype({"version": "str", "block": "str", "question": "str"})
    due = finished[["participant", "version", "arm"]].merge(due).drop_duplicates(key)
    seen = data.answers.loc[data.answers["trial"].isna(), key].drop_duplicates().astype("str")
    unseen = due.merge(seen, how="left", indicator=True).query("_merge == 'left_only'")
    if unseen.empty:
        return data.answers
    unseen = unseen.drop(columns="_merge").assign(status="not_asked", null_trial=False)
    types = data.answers.dtypes.map(lambda kind: "category" if kind == "category" else kind)
    return pd.concat([data.answers, unseen], ignore_index=True).astype(types)


def _codebook(tables: dict[str, pd.DataFrame], study: Study) -> pd.DataFrame:
    meanings = tomllib.loads(Path(__file__).with_name("codebook.toml").read_text(encoding="utf-8"))
    scales = {scale.name: describe_scale(study, scale) for scale in study.scales}

    def meaning(table: str, column: str) -> str:
        if table == "participants" and column in scales:
            return scales[column]
        if column.startswith("factor_"):
            return f"The level of the factor '{column.removeprefix('factor_')}'."
        if column in meanings:
            return meanings[column]
        name, position = column.rsplit("_", 1)
        return f"{meanings[name]} For the stimulus in position {position}, counted from the left."

    kinds = {"b": "boolean", "i": "integer", "f": "number"}
    return pd.DataFrame(
        {
            "table": name,
            "column": column,
            "type": kinds.get(table[column].dtype.kind, "text"),
            "description": meaning(name, column),
        }
        for name, table in tables.items()
        for column in table.columns
    )


def _questions(data: Dataset) -> pd.DataFrame:
    """Each question's wording, and any trial's own, with a row for each of its options."""
    rows = []
    for version, study in data.studies.items():
        wordings = [(None, question) for question in study.questions] + [
            (trial.id, trial.worded(study.question(name)))
            for trial in study.trials
            for name in trial.questions
        ]
        for trial, question in wordings:
            asked = {"version": version, "question": question.id, "kind": question.kind}
            asked["text"] = question.text
            parts = [("row", each) for each in question.lines(_unshuffled)]
            parts += [("option", each) for each in question.choices(study.word, _unshuffled)]
            entries = [{"entry": entry, "value": o.value, "label": o.label} for entry, o in parts]
            rows += [asked | entry | {"trial": trial} for entry in entries or [{}]]
    return pd.DataFrame(
        rows, columns=["version", "question", "kind", "text", "entry", "value", "label", "trial"]
    )


def _unshuffled(size: int) -> list[int]:
    return list(range(size))


def _description(data: Dataset, codebook: pd.DataFrame) -> dict[str, object]:
    who = counted(len(data.participants), "SIMULATED " * data.simulated + "participant")
    who += ", not people," * data.simulated
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": data.study.title + " (simulated)" * data.simulated,
        "description": (
            f"Answers from {who} in a study run with rightreason. "
            "Everyone who arrived is here; the column `included` marks those analysed."
            + " Where `key_declared` is true, the key was declared by the researcher."
            * bool(data.answers["key_declared"].any())
        ),
        "version": "rightreason export format 1",
        "identifier": list(data.studies),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": row.column, "description": row.description}
            for row in codebook.drop_duplicates("column").itertuples()
        ],
    }

"""The name of the version that a study's folder holds now."""

from contextlib import suppress
from pathlib import Path

from rightreason.db.connection.errors import NoDatabaseError
from rightreason.db.reading.current import SHORT_ID, current_id
from rightreason.study.load import load_study


def describe_current(folder: Path, database: str | None = None) -> str:
    """Named as `status`, the monitor and `analyze` name it."""
    study = load_study(folder)
    current = current_id(folder, study)
    if current is None:
        return "not rendered yet"
    # Or else `check` would wait for SQLAlchemy in vain.
    if database or any(folder.glob("*.db")):
        from rightreason.db.reading.history import editions
        from rightreason.db.reading.records import Records

        with suppress(NoDatabaseError), Records.open(folder, database) as records:
            for each in editions(records, study):
                if each.current:
                    return f"version {each.label}"
    return f"version {current[:SHORT_ID]}, which nobody has begun"

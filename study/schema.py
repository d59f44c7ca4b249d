"""The JSON Schema of study.toml, for editors that complete and check it."""

from typing import Any

from rightreason.study.spec.study import Study


def study_schema() -> dict[str, Any]:
    """The schema, made from the types. It cannot check references between tables: `check` does.

    Returns:
        The JSON Schema of study.toml.

    Example:
        >>> "trials" in rightreason.study_schema()["properties"]
        True
    """
    schema = Study.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}

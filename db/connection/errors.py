"""Why the database refused something, in words that a researcher can act on."""

from rightreason.study.errors import UserError

# Fragments of SQLite's and PostgreSQL's own messages, each with its cause and mend.
_CAUSES = (
    (("disk is full", "no space left"), "The disk is full. Free some space on it."),
    (
        ("readonly", "read-only", "permission denied", "unable to open"),
        "The database cannot be written. Check the permissions of the file and its folder, "
        "or of the database user.",
    ),
    (
        ("is locked", "lock timeout"),
        "Another program holds the database locked. Close whatever has it open.",
    ),
    (("i/o error",), "The disk refused a read or a write. Check its free space and its health."),
    (
        ("connection", "shutting down", "starting up"),
        "The database server cannot be reached. Check that it is running, and check its URL.",
    ),
)


class StorageError(UserError):
    """The database could not be read or written. The same call is safe to repeat."""

    @classmethod
    def caused_by(cls, error: BaseException, where: str) -> "StorageError":
        # Later lines can quote a participant's answer.
        said = str(error).strip().partition("\n")[0]
        if "Could not decode" in said:
            # The rest quotes an answer too.
            said = "malformed text"
        if "not a database" in said or "malformed" in said:
            return DamagedError(
                f"{where} is damaged or is not a database ({said}). Put a sound backup in its "
                "place with `rightreason restore`."
            )
        cause = next(
            (text for words, text in _CAUSES if any(word in said.lower() for word in words)),
            "The database refused the request.",
        )
        return cls(f"{cause} ({where}: {said})")


class DamagedError(StorageError):
    """The file is not a sound SQLite database, or a stored row cannot be read."""

    @classmethod
    def in_row(cls, where: str, what: str) -> "DamagedError":
        return cls(
            f"{where} is damaged: {what} cannot be read. Put a sound backup in its place with "
            "`rightreason restore`."
        )

    @classmethod
    def in_answer(cls, where: str, participant: str, step: int) -> "DamagedError":
        return cls(
            f"{where} is damaged: the answer of {participant} at step {step} cannot be read. Put "
            "a sound backup in its place with `rightreason restore`, or erase that person with "
            "`rightreason withdraw`."
        )


class MovedError(StorageError):
    """The database's file has gone from beside its write-ahead log, or from under a survey."""


class NoDatabaseError(UserError):
    """The study has no database yet, because nobody has arrived."""

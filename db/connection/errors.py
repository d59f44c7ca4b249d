"""Why the database refused something, in words that a researcher can act on."""

from rightreason.study.errors import UserError

BUSY, UNREACHABLE = "SQLITE_BUSY", "08"
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
# How SQLite's result codes and PostgreSQL's SQLSTATEs begin, each with its cause and mend.
_CAUSES = {
    ("SQLITE_FULL", "53100"): "The disk is full. Free some space on it.",
    ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "25006", "42501"): (
        "The database cannot be written. Check the permissions of the file and its folder, "
        "or of the database user."
    ),
    (BUSY, "SQLITE_LOCKED", "55P03"): (
        "Another program holds the database locked. Close whatever has it open."
    ),
    ("SQLITE_IOERR", "58030"): (
        "The disk refused a read or a write. Check its free space and its health."
    ),
    (UNREACHABLE, "57P0", "53300", "25P03"): (
        "The database server cannot be reached. Check that it is running, and check its URL."
    ),
}


class StorageError(UserError):
    """The database could not be read or written. The same call is safe to repeat."""

    @classmethod
    def caused_by(cls, code: str, error: object, where: str) -> "StorageError":
        # Later lines can quote a participant's answer.
        said = str(error).strip().partition("\n")[0]
        # Neither undecodable text nor malformed JSON has a code of its own.
        if "Could not decode" in said:
            # The rest quotes an answer too.
            said = "malformed text"
        if code.startswith(_DAMAGED) or "malformed" in said:
            return DamagedError(
                f"{where} is damaged or is not a database ({said}). Put a sound backup in its "
                "place with `rightreason restore`."
            )
        cause = next(
            (text for codes, text in _CAUSES.items() if code.startswith(codes)),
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

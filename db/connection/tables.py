"""The tables as they are today. The migrations build them, and a test holds the two together.

Times are seconds since 1970 in UTC. No table has a sequence, so rows copy between databases as
they are.
"""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()

# One row for real participants and one for simulated. Whoever changes a place locks it first.
cohorts = Table(
    "cohorts",
    metadata,
    Column("simulated", Boolean, primary_key=True),
    Column("state", Text, nullable=False),
    Column("arrivals", Integer, nullable=False),
    Column("checked_at", Double, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("study_hash", Text, nullable=False),
    Column("manifest_hash", Text, nullable=False),
    Column("study", Text, nullable=False),
    Column("manifest", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

participants = Table(
    "participants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("simulated", Boolean, nullable=False),
    Column("number", Integer, nullable=False),
    Column("version", Text, ForeignKey("versions.id"), nullable=False),
    Column("arm", Text),
    Column("place", Integer),
    Column("status", Text, nullable=False),
    Column("late", Boolean, nullable=False),
    # `step` counts stored submissions. It runs ahead of `position` when a check is tried again.
    Column("step", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    # In a trial, 1 while its feedback is due, and minus the ticket that has begun its video.
    Column("tries", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    # Set only while the status is active, so the index leads straight to the places that lapsed.
    Column("expires_at", Double),
    Index("participants_by_expiry", "simulated", "expires_at"),
)

# The key is the promise: one row for each step of each person.
submissions = Table(
    "submissions",
    metadata,
    Column("participant", Text, ForeignKey("participants.id"), primary_key=True),
    Column("step", Integer, primary_key=True, autoincrement=False),
    Column("version", Text, ForeignKey("versions.id"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    # JSON. What was shown and what each answer meant are kept as they were at the time, so that
    # reading them needs no plan, and no later release can change them.
    Column("page", Text, nullable=False),
    Column("answers", Text, nullable=False),
    Column("meanings", Text, nullable=False),
    Column("right_judgements", Integer, nullable=False),
    Column("failed_attention", Integer, nullable=False),
    Column("failed_comprehension", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("coverage", Double),
    Column("replays", Integer),
    Column("stalls", Integer),
    Column("hidden_seconds", Double),
    Column("viewport_width", Integer),
    Column("viewport_height", Integer),
    Column("saved_at", Double, nullable=False),
)

playback_errors = Table(
    "playback_errors",
    metadata,
    Column("participant", Text, ForeignKey("participants.id"), primary_key=True),
    Column("clip", Text, primary_key=True),
    Column("message", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# Running counts of who finished or is active, so that assignment never counts participants.
arms = Table(
    "arms",
    metadata,
    Column("simulated", Boolean, primary_key=True),
    Column("version", Text, ForeignKey("versions.id"), primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("holders", Integer, nullable=False),
)

# A place has two holders when someone comes back after it was given out again.
places = Table(
    "places",
    metadata,
    Column("simulated", Boolean, primary_key=True),
    Column("version", Text, ForeignKey("versions.id"), primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("place", Integer, primary_key=True, autoincrement=False),
    Column("holders", Integer, nullable=False),
    Index("places_by_holders", "simulated", "version", "arm", "holders", "place"),
)

# The only table that can identify a person.
recruits = Table(
    "recruits",
    metadata,
    Column("participant", Text, ForeignKey("participants.id"), primary_key=True),
    Column("folded_id", Text, nullable=False, unique=True),
    Column("recruiter_id", Text, nullable=False),
)

links = Table(
    "links",
    metadata,
    Column("code", Text, primary_key=True),
    Column("used", Boolean, nullable=False),
)

# What remains of someone who withdrew. The digest lets a restore erase them again.
withdrawals = Table(
    "withdrawals",
    metadata,
    Column("token_digest", Text, primary_key=True),
    Column("simulated", Boolean, nullable=False),
    Column("version", Text, nullable=False),
    Column("arm", Text),
)

events = Table(
    "events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    # Everyone up to this number had arrived, so a copy made then may hold them.
    Column("arrivals", Integer, nullable=False),
    Column("details", Text, nullable=False),
)

"""One agent plays, and the researcher gives the key."""

from rightreason.study.spec.trials import Trial


class AgentTrial(Trial):
    form = "one agent"
    takes = ("key", "count", "moments", "donor")

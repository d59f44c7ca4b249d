"""What a time limit does to a page's answers.

The page keeps the limit: it takes no answer once its clock has run out. Anything may then hold the
answers up, so their arrival never costs them. What the server's clock cannot confirm is marked.
"""

from typing import NamedTuple

# A page that is sent as its time runs out may be on its way this long.
GRACE_SECONDS = 2
# A browser's clock may differ from ours by this much.
SLACK_SECONDS = 1


class Timing(NamedTuple):
    timed_out: bool = False
    """Whatever is no whole answer is stored as timed out."""
    unconfirmed: bool = False
    """Only the browser says that the answers were given in time."""
    late: bool = False
    """Both clocks say that they were not, so they do not count."""


def judge(limit: float | None, by_server: float, by_browser: float, time_up: bool) -> Timing:
    """The timing of a page that took so many seconds by each clock.

    A page that is sent for `time_up` holds what was answered by the limit, however long its device
    then slept.
    """
    if not limit:
        return Timing()
    if not time_up and min(by_browser, by_server) > limit + SLACK_SECONDS:
        return Timing(timed_out=True, late=True)
    return Timing(
        timed_out=time_up and by_server >= limit - SLACK_SECONDS,
        unconfirmed=by_server > limit + GRACE_SECONDS,
    )

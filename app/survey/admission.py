"""The waiting room: when a newcomer may start, and whose socket gives way to another.

It counts people, and never sees an address. A person holds a place while they are under way and
connected. Any other socket is idle: it has named nobody, or its person has finished, gone quiet or
moved to another tab.
"""

import itertools
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rightreason.db.fieldwork.traffic import Traffic

CAPACITY = 1000
# How long a place is held for someone who was let in and is still loading the page.
ARRIVING_SECONDS = 30
QUIET_SECONDS = 15 * 60
# Time for a new socket to name its person. It also keeps idle tabs from evicting each other
# in a tight loop, since a page reconnects at once.
GRACE_SECONDS = 5


@dataclass(slots=True)
class _Socket:
    hang_up: Callable[[], None]
    heard_at: float
    token: str | None = None


class Admission:
    """Safe to share between threads."""

    def __init__(
        self,
        capacity: int,
        sockets: int,
        per_minute: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._capacity, self._socket_limit, self._per_minute = capacity, sockets, per_minute
        self._clock = clock
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._sockets: dict[int, _Socket] = {}
        # Both have the longest silent first.
        self._under_way: OrderedDict[str, int] = OrderedDict()
        self._idle: OrderedDict[int, None] = OrderedDict()
        self._arriving: deque[float] = deque()
        self._admitted: deque[float] = deque()
        self._refused: deque[float] = deque()

    def traffic(self) -> "Traffic":
        # Late, because `--help` imports this module for the default capacity.
        from rightreason.db.fieldwork.traffic import Traffic

        with self._lock:
            self._forget_old()
            sockets = len(self._sockets), self._socket_limit
            return Traffic(self._people, self._capacity, *sockets, len(self._refused))

    def reserve(self) -> bool:
        """Hold a place for one newcomer, if there is room."""
        with self._lock:
            now = self._forget_old()
            if self._people >= self._capacity or len(self._admitted) >= self._per_minute:
                self._refused.append(now)
                return False
            self._arriving.append(now)
            self._admitted.append(now)
            return True

    def release(self) -> None:
        """Give back a place whose newcomer was turned away."""
        with self._lock:
            for times in (self._arriving, self._admitted):
                if times:
                    times.pop()

    def connect(self, hang_up: Callable[[], None]) -> int | None:
        """A number for a new socket, or None if there is no room and no idle one to hang up."""
        with self._lock:
            now = self._forget_old()
            if len(self._sockets) >= self._socket_limit:
                idlest = next(iter(self._idle), None)
                if idlest is None or self._sockets[idlest].heard_at > now - GRACE_SECONDS:
                    self._refused.append(now)
                    return None
                del self._idle[idlest]
                self._sockets.pop(idlest).hang_up()
            number = next(self._numbers)
            self._sockets[number], self._idle[number] = _Socket(hang_up, now), None
            return number

    def disconnect(self, number: int) -> None:
        with self._lock:
            if number in self._sockets:
                self._rest(number)
                del self._sockets[number], self._idle[number]

    def heard(self, number: int, token: str, ended: bool) -> None:
        """Note that this socket spoke for the participant who has this token."""
        with self._lock:
            socket = self._sockets.get(number)
            if socket is None:
                return
            # Behind a proxy, another server may have let this person in, so any hold will do.
            if self._arriving and not (ended or socket.token or token in self._under_way):
                self._arriving.popleft()
            self._rest(self._under_way.get(token, number))
            self._rest(number)
            socket.token, socket.heard_at = token, self._clock()
            if not ended:
                del self._idle[number]
                self._under_way[token] = number

    @property
    def _people(self) -> int:
        return len(self._under_way) + len(self._arriving)

    def _rest(self, number: int) -> None:
        token = self._sockets[number].token
        if token and self._under_way.get(token) == number:
            del self._under_way[token]
        self._idle.setdefault(number)

    def _forget_old(self) -> float:
        now = self._clock()
        spans = ((self._arriving, ARRIVING_SECONDS), (self._admitted, 60), (self._refused, 60))
        for times, seconds in spans:
            while times and times[0] <= now - seconds:
                times.popleft()
        while self._under_way:
            quietest = next(iter(self._under_way.values()))
            if self._sockets[quietest].heard_at > now - QUIET_SECONDS:
                break
            self._rest(quietest)
        return now

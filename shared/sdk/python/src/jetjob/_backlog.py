"""Offers that were sent to this executor in particular and wait for a slot."""

from heapq import heapify, heappop, heappush

from ._asks import Ask

# What does not fit is not lost, since the owner repeats it.
BACKLOG_ITEMS = 10_000


class Backlog:
    """In order of rank, and then of arrival."""

    def __init__(self) -> None:
        self._arrivals: dict[str, int] = {}
        self._asks: dict[int, Ask] = {}
        self._count = 0
        # Heaps of (rank, arrival), and of both negated. An entry whose offer has left is passed over.
        self._best: list[tuple[int, int]] = []
        self._worst: list[tuple[int, int]] = []

    def __len__(self) -> int:
        return len(self._asks)

    def __contains__(self, attempt: str) -> bool:
        return attempt in self._arrivals

    def add(self, ask: Ask, rank: int) -> None:
        """For an offer that is not waiting. If there is no room, the last in order goes, which may be this one."""
        self._count += 1
        self._arrivals[ask.attempt], self._asks[self._count] = self._count, ask
        heappush(self._best, (rank, self._count))
        heappush(self._worst, (-rank, -self._count))
        if len(self) > BACKLOG_ITEMS:
            self._take(self._worst)

    def pop(self) -> Ask:
        return self._take(self._best)

    def remove(self, attempt: str) -> None:
        if attempt in self._arrivals:
            del self._asks[self._arrivals.pop(attempt)]
        for heap in (self._best, self._worst):
            if len(heap) > 2 * len(self):
                heap[:] = [entry for entry in heap if abs(entry[1]) in self._asks]
                heapify(heap)

    def _take(self, heap: list[tuple[int, int]]) -> Ask:
        while (ask := self._asks.get(abs(heappop(heap)[1]))) is None:
            pass
        self.remove(ask.attempt)
        return ask

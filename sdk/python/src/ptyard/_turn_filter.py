"""Picks one turn's entries out of a conversation's history. No I/O.

Updates and permissions do not name their turn. They belong to the one that started last.
"""

from ptyard import wire


class TurnFilter:
    def __init__(self, turn: wire.Turn) -> None:
        self._id = turn.id
        self._is_running = False
        self._follows_gap = False
        self.seq = max(turn.seq - 1, 0)
        """The last entry that was read."""
        self.has_ended = False
        self.may_have_missed_end = False
        """Whether the server has to be asked, since the turn's end may never show."""

    def read(self, entry: wire.HistoryEntry) -> bool:
        """Returns whether the entry is the turn's. Notices are every turn's."""
        self._follows_gap = entry.seq > self.seq + 1
        self.may_have_missed_end = self._follows_gap or isinstance(entry, wire.NoticeEntry)
        self.seq = entry.seq

        if isinstance(entry, wire.NoticeEntry):
            return True
        if isinstance(entry, wire.PromptEntry):
            return entry.turn == self._id
        if isinstance(entry, wire.TurnStartedEntry):
            self.has_ended = self._is_running and entry.turn != self._id
            self._is_running = entry.turn == self._id
            return self._is_running
        if isinstance(entry, wire.TurnEndedEntry):
            self.has_ended = entry.turn == self._id
            return self.has_ended
        return self._is_running

    def learn(self, turn: wire.Turn) -> None:
        """Takes the server's answer. The turn's start may have been in the gap too."""
        if self._follows_gap and turn.status == "running":
            self._is_running = True

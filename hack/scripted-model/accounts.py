"""Counts what each account has used, as a bill would, for tests to compare with their own count."""

import threading
from collections import Counter, OrderedDict

from answer import Usage

MAX_ACCOUNTS = 4096
FIELDS = ("calls", "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "totalTokens")


def key_of(account: str) -> str:
    return f"sk-scripted-{account}"


class Accounts:
    """Beyond its limit, it forgets the account that was charged longest ago."""

    def __init__(self, limit: int = MAX_ACCOUNTS) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._totals: OrderedDict[str, Counter[str]] = OrderedDict()

    def charge(self, account: str, usage: Usage) -> None:
        with self._lock:
            totals = self._totals.setdefault(account, Counter())
            totals.update(
                calls=1,
                inputTokens=usage.input,
                outputTokens=usage.output,
                cacheReadTokens=usage.cache_read,
                cacheWriteTokens=usage.cache_write,
                totalTokens=usage.total,
            )
            self._totals.move_to_end(account)
            if len(self._totals) > self._limit:
                self._totals.popitem(last=False)

    def usage(self, account: str) -> dict[str, int]:
        with self._lock:
            totals = self._totals.get(account, Counter())
            return {field: totals[field] for field in FIELDS}

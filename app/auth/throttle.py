"""Slow down the guessing of passwords."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from prometheus_client import Counter

# The first is the tightest, so that one address alone cannot lock an account's owner out.
_FOR_PAIR = parse("5 per 5 minutes")
_FOR_ADDRESS = parse("60 per 5 minutes")
_FOR_ACCOUNT = parse("100 per hour")


_THROTTLED = Counter("halfweave_sign_ins_throttled", "Tries of a password that were refused unchecked")


class Throttle:
    def __init__(self) -> None:
        self._tries = MovingWindowRateLimiter(MemoryStorage())

    @contextmanager
    def guarding(self, request: Request, name: str, password_hash: str | None) -> Iterator[None]:
        """A try is counted before it is checked, or many at once would all get through. A right one clears that.

        Tries count against one password, so a new password starts from none, whichever process has set it.
        """
        account = f"{name} {password_hash}"
        address = request.client.host if request.client else ""
        pair = f"{address} {account}"
        for limit, key in ((_FOR_PAIR, pair), (_FOR_ADDRESS, address), (_FOR_ACCOUNT, account)):
            if not self._tries.hit(limit, key):
                _THROTTLED.inc()
                wait = max(math.ceil(self._tries.get_window_stats(limit, key).reset_time - time.time()), 1)
                raise HTTPException(429, f"too many tries; wait {wait} seconds", {"Retry-After": str(wait)})
        yield
        self._tries.clear(_FOR_PAIR, pair)
        self._tries.clear(_FOR_ACCOUNT, account)

"""Where the cache is, and the warning if it cannot be written."""

import logging
import os
import tempfile
from functools import cache
from pathlib import Path

from .disk import file_error

logger = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halfweave"


def check_cache() -> None:
    """Warn if nothing can be written to the cache."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_folder(), buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        warn_of_cache(error)


def warn_of_cache(error: OSError) -> None:
    _warn_once(str(file_error(error, "the cache cannot be written", str(cache_folder()))))


@cache
def _warn_once(failure: str) -> None:
    logger.warning("warning: %s. What is measured now will have to be measured again; XDG_CACHE_HOME moves it", failure)

"""The progress bar."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 2.0


class Progress:
    """A bar that shows once the work has proved long, unless the output is a pipe."""

    def __init__(self, total: int | None, wanted: bool | None) -> None:
        self._total = total
        self._wanted = wanted
        self._shows_at = time.monotonic() + _QUIET_SECONDS
        self._done = 0
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, draws: int) -> None:
        draws = min(draws, self._total - self._done) if self._total else draws
        self._done += draws
        if self._bar is not None:
            self._bar.update(draws)
        elif time.monotonic() > self._shows_at and self._done != self._total and sys.stderr:
            from tqdm import tqdm

            watched = "ipykernel" in sys.modules or sys.stderr.isatty()
            hidden = not (watched if self._wanted is None else self._wanted)
            options = {"unit": " draws", "unit_scale": True, "leave": False}
            self._bar = tqdm(total=self._total, initial=self._done, disable=hidden, **options)


def with_progress(results: Iterable[T], step: int, total: int, wanted: bool | None) -> Iterator[T]:
    with Progress(total, wanted) as progress:
        for result in results:
            progress.advance(step)
            yield result

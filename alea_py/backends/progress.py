"""The progress bar."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 2.0


def with_progress(results: Iterable[T], step: int, total: int, wanted: bool | None) -> Iterator[T]:
    """Show a bar once the work has proved long, unless the output is a pipe."""
    began = time.monotonic()
    bar = None
    try:
        for number, result in enumerate(results, 1):
            done = min(total, number * step)
            if bar is not None:
                bar.update(done - bar.n)
            elif time.monotonic() - began > _QUIET_SECONDS and done < total and sys.stderr:
                from tqdm import tqdm

                watched = "ipykernel" in sys.modules or sys.stderr.isatty()
                hidden = not (watched if wanted is None else wanted)
                options = {"unit": " draws", "unit_scale": True, "leave": False}
                bar = tqdm(total=total, initial=done, disable=hidden, **options)
            yield result
    finally:
        if bar is not None:
            bar.close()

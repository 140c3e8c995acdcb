"""Showing how far a long stage has come."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import Console
from rich.progress import track

from sigverify.cli.output import note

_SECONDS_BETWEEN_LINES = 30


def _bar(items: Iterable[Any], stage: str, length: int | None) -> Iterable[Any]:
    console = Console(stderr=True)
    return track(items, stage, length, console=console, transient=True, disable=not console.is_terminal)


def progress(items: Iterable[Any], stage: str, length: int | None) -> Iterator[Any]:
    """A bar on a terminal, and elsewhere a line now and then."""
    said = time.monotonic()
    for done, item in enumerate(_bar(items, stage, length), 1):
        if time.monotonic() - said > _SECONDS_BETWEEN_LINES and not sys.stderr.isatty():
            note(f"{stage}: {done} of {length}" if length else f"{stage}...")
            said = time.monotonic()
        yield item


def logged_progress(items: Iterable[Any], stage: str, length: int | None) -> Iterator[Any]:
    """A bar on a terminal, and elsewhere a line for each tenth, so that a long run's log shows where it is."""
    started, tenths = time.monotonic(), -1
    for done, item in enumerate(_bar(items, stage, length), 1):
        if length and (done == length or (10 * done // length > tenths and not sys.stderr.isatty())):
            note(f"{stage}: {done} of {length}, {time.monotonic() - started:.0f} s")
            tenths = 10 * done // length
        yield item

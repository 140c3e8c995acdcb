"""How long stages tell their caller where they are."""

from collections.abc import Callable, Iterable
from typing import Any

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes on the items of a stage, given its name and length."""


def silently(items: Iterable[Any], stage: str, length: int) -> Iterable[Any]:
    return items

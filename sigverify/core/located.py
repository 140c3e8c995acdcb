"""A signature that was found on a page."""

from collections.abc import Iterable
from dataclasses import dataclass

from sigverify.core.errors import QualityError
from sigverify.core.scan import Box, Scan


@dataclass(frozen=True)
class Located:
    page: int
    """From 1."""
    box: Box
    score: float
    """From 0 to 1. Higher is more like a signature. It only ranks them."""
    crop: Scan
    """Ready for `verify`: the signer's ink alone, on white."""

    def __str__(self) -> str:
        return f"page {self.page}, box {','.join(map(str, self.box))}"


class SeveralSignaturesError(QualityError):
    """More than one place could be meant. `candidates` holds them."""

    def __init__(self, code: str, message: str, candidates: Iterable[Located] = ()) -> None:
        super().__init__(code, message)
        self.candidates = tuple(candidates)


def one_of(signatures: list[Located]) -> Located:
    if len(signatures) > 1:
        message = f"{len(signatures)} places could be the signature: {'; '.join(map(str, signatures))}. Name one."
        raise SeveralSignaturesError("several_signatures", message, signatures)
    return signatures[0]

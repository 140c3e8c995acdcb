"""A network that learns which differences matter, given how much the references vary at that place."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sigverify.core.matcher import Comparison
from sigverify.core.network import Network
from sigverify.online.preprocessing import Motion
from sigverify.online.residual_inputs import residual_inputs
from sigverify.pipeline.registry import MatcherSource


class Residual:
    """Its one distance is the network's log odds of a forgery. It weighs all the references at once."""

    distance_names = ("residual.log_odds",)

    def __init__(self, network: Network) -> None:
        self._network = network
        self.id = f"residual-1.{network.digest}"

    @classmethod
    def from_bundle(cls, source: MatcherSource) -> Self:
        return cls(Network(source.files[f"{source.name}.onnx"]))

    def enroll(self, references: Sequence[Motion], cache: bytes | None = None) -> Sequence[Motion]:
        return references

    def cache_of(self, state: Sequence[Motion]) -> bytes:
        return b""

    def compare(self, state: Sequence[Motion], probe: Motion) -> Comparison:
        log_odds = self._network(residual_inputs(state, probe), (1,))
        # It compares no single reference, so the one that is nearest in duration stands for them.
        nearest = min(range(len(state)), key=lambda position: abs(state[position].seconds - probe.seconds))
        return Comparison(log_odds.astype(np.float64), nearest)

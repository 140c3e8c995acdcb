"""The contents of a bundle, format version 1."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

MANIFEST_FILE = "manifest.json"
FUSION_FILE = "fusion.json"
FORMAT_VERSION = 1

Channels = tuple[Literal["time", "pressure", "tilt"], ...]
Cuts = Annotated[list[tuple[PositiveFloat, float]], Field(min_length=1)]
"""Pairs of (error rate, score), by rising rate."""
CalibratedDevice = Literal["pen", "finger", "unknown", "untimed"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Fusion(_Strict):
    """The fused score is `bias - weights . distances`. No weight is negative, so no difference can help."""

    channels: Channels
    min_references: PositiveInt
    weights: list[Annotated[float, Field(ge=0)]]
    bias: float


class FusionFile(_Strict):
    distance_names: list[str]
    fusions: list[Fusion]


class Calibration(_Strict):
    """The log10 likelihood ratio is `slope * fused + offset`."""

    device: CalibratedDevice
    channels: Channels
    min_references: PositiveInt
    slope: PositiveFloat
    offset: float
    accept: Cuts
    reject: Cuts


class TrainingCorpus(_Strict):
    name: str
    source: str
    terms: str
    checksum: str
    writers: list[str]


class Manifest(_Strict):
    format_version: Literal[1] = 1
    name: str
    matcher: str
    training_data: list[TrainingCorpus]
    error_rates: dict[str, dict[str, float]] = {}
    """In percent, by corpus, measured on writers held out from a fit by the same recipe."""
    calibrations: list[Calibration]

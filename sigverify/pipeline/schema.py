"""What a bundle holds for one modality: its matchers, and the tables that turn their distances into decisions."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeFloat, PositiveFloat, ValidationError

from sigverify.core.errors import ModelError
from sigverify.core.validation import first_problem

FUSED = "fused"
"""The name under which all of a modality's matchers decide together."""
BEYOND_THE_DATA = 10
"""A rate of false matches is trusted down to this many times less than the least that was measured."""

Channels = tuple[Literal["time", "pressure", "tilt"], ...]
Curve = Annotated[list[tuple[PositiveFloat, float]], Field(min_length=1)]
"""A threshold for each error rate, as pairs (rate, threshold) in order of rising rate."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Document = TypeVar("Document", bound=Strict)


def validated(schema: type[Document], content: object) -> Document:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise ModelError("damaged", f"The bundle is damaged. {first_problem(error)}.") from None


class Fusion(Strict):
    """The fused score is `bias - weights . distances`."""

    weights: list[float]
    bias: float


class Calibration(Strict):
    """For one kind of comparison: the log10 likelihood ratio is `slope * fused + offset`, and these are its thresholds.

    What `sigverify calibrate` adds has this form too. It has no fusion, and takes the earlier score for `fused`.
    """

    setting: str
    """A condition; or the kinds of device on each side, such as "pen>finger"."""
    channels: Channels
    amount: PositiveFloat
    """The least evidence that it is for: a number of references, or for handwriting a number of letters."""
    mixture: str = ""
    """Which way of fusing it is for, where the caller can choose one."""
    fusion: list[Fusion] = Field(default_factory=list)
    """Several stand for several hypotheses. Their likelihood ratios are added, with each one's prior in its bias."""
    slope: PositiveFloat = 1.0
    offset: float = 0.0
    accept: Curve | None
    reject: Curve | None
    loosens_from: PositiveFloat | None
    """The least false accept rate that the data supports. Below it, `accept` can only tighten an earlier threshold."""
    tightens_from: PositiveFloat | None
    """The least false reject rate that the data supports. Below it, `reject` can only loosen an earlier threshold."""
    simulated: bool = False
    """Whether `accept` rests on simulated forgeries."""
    only_if_named: bool = False
    """Whether `accept` applies only under a policy that names this setting."""
    random_impostors: Curve | None = None
    """The scores that other people reach. Galleries need them."""


class Tables(Strict):
    """All that is needed to decide with one choice of matchers."""

    matchers: Annotated[list[str], Field(min_length=1)]
    """Their names. A fusion has one weight for each of their distances, in this order."""
    calibrations: list[Calibration] = Field(default_factory=list)
    adjustments: list[list[Calibration]] = Field(default_factory=list)
    """One list for each run of `sigverify calibrate`. They are applied in turn."""


class MatcherEntry(Strict):
    name: str
    """The name of its entry point."""
    id: str
    distance_names: list[str]
    files: list[str] = Field(default_factory=list)
    settings: dict[str, JsonValue] = Field(default_factory=dict)


class TrainingCorpus(Strict):
    name: str
    source: str
    terms: str
    checksum: str
    writers: list[str]


class Training(Strict):
    """How the networks were trained."""

    seed: int
    steps: int | None
    started_from: str | None
    data: list[TrainingCorpus]
    """All that the networks have seen, including in the bundle that they started from."""


class Model(Strict):
    """One modality's part of a bundle."""

    matchers: list[MatcherEntry]
    tables: dict[str, Tables]
    """By the name that `matcher=` takes."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The modality's own."""
    interpolated: bool = False
    """Whether an amount between two calibrations uses both. Otherwise it uses the lower."""
    least_accept: float | None = None
    """No accept threshold is lower than this."""
    visit_bonus: NonNegativeFloat | None = None
    """What the mean of a visit's two scores gains. The accept thresholds allow for it. None allows no second."""
    safety_margin: NonNegativeFloat | None = None
    """Both thresholds move outward by this much. It is set only if no real sample went into the calibration."""
    training: Training | None = None
    data: list[TrainingCorpus] = Field(default_factory=list)
    """Everyone whom any fitted part has seen."""
    error_rates: dict[str, dict[str, float]] = Field(default_factory=dict)
    """In percent, by corpus and protocol, on writers held out from a fit by the same recipe."""

    def changed(self, **changes: object) -> "Model":
        return self.model_copy(update=changes)

    def distance_names(self, matchers: list[str]) -> list[str]:
        by_name = {entry.name: entry.distance_names for entry in self.matchers}
        return [distance for matcher in matchers for distance in by_name[matcher]]

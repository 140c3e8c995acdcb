"""What every matcher must do, whatever its modality."""

import functools
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import NamedTuple

import numpy as np
import pytest

import sigverify as sv
from sigverify.bundles.assembly import modality_taken_by
from sigverify.bundles.bundle import SHIPPED_NAMES, Bundle
from sigverify.evaluation.plain_dtw import PlainDtw
from sigverify.handwriting.preprocessing import writing_of
from sigverify.offline.preprocessing import ink_of
from sigverify.online.conditions import CHANNEL_SETS, in_order
from sigverify.online.preprocessing import prepare
from sigverify.pipeline.combined import Combined
from sigverify.pipeline.registry import ENTRY_POINT_GROUP, load_matcher
from sigverify.synthesis import SyntheticHand, SyntheticWriter
from sigverify.synthesis.effects import transformed
from sigverify.synthesis.scanning import scanned

OWNER, IMPOSTOR, PROBE = 4, 0, 9
IGNORE_THE_PROBE = {"forgeability"}
POOL_THE_REFERENCES = {"descriptors"}


class Input(NamedTuple):
    """One form in which a modality's matchers get their samples."""

    name: str
    sample: Callable
    """From a person's number and an attempt's."""
    preprocess: Callable
    moved: Callable
    """The same writing in another place."""
    content: Callable
    """The array of a preprocessed sample that matchers read."""


@functools.cache
def signature(person, attempt):
    return SyntheticWriter(person).genuine(attempt)


@functools.cache
def scan(person, attempt):
    return scanned(signature(person, attempt), attempt)


@functools.cache
def word(person, attempt):
    return SyntheticHand(person).word(attempt)


@functools.cache
def page(person, attempt):
    return SyntheticHand(person).page(attempt, 3)


def enlarged_and_shifted(recording):
    return transformed(recording, scale=3, shift=(400, 200))


def shifted(image):
    return sv.Scan(np.roll(image.pixels, 4, axis=1), image.dpi)


def pen_input(channels):
    return Input(
        "+".join(in_order(channels)) or "shape",
        signature,
        lambda sample: prepare(sample).limited_to(channels),
        enlarged_and_shifted,
        lambda motion: motion.frames,
    )


def words_input(setting):
    return Input(
        setting,
        word,
        lambda sample: writing_of(sample).in_setting(setting),
        enlarged_and_shifted,
        lambda writing: writing.forms[0].steps,
    )


INPUTS = {
    "online": list(map(pen_input, CHANNEL_SETS)),
    "offline": [Input("scan", scan, ink_of, shifted, lambda ink: ink.tones)],
    "handwriting": [
        words_input("pen"),
        words_input("untimed"),
        Input("page", page, writing_of, shifted, lambda writing: writing.forms[0].mask),
    ],
}


class Listed(NamedTuple):
    origin: str
    modality: str
    name: str
    matcher: object


def shipped_matchers():
    for bundle in map(Bundle.load, SHIPPED_NAMES):
        for modality in bundle.manifest.models:
            matchers = {source.name: load_matcher(source) for source in bundle.sources(modality)}
            if len(matchers) > 1:
                matchers["fused"] = Combined(list(matchers.values()))
            for name, matcher in matchers.items():
                yield Listed(bundle.manifest.name, modality, name, matcher)


MATCHERS = [*shipped_matchers(), Listed("baseline", "online", "plain", PlainDtw())]
CASES = [
    pytest.param(listed, form, id=f"{listed.origin}-{listed.name}-{form.name}")
    for listed in MATCHERS
    for form in INPUTS[listed.modality]
]


def test_every_entry_point_and_modality_is_covered():
    assert set(entry_points(group=ENTRY_POINT_GROUP).names) - {listed.name for listed in MATCHERS} == set()
    assert {listed.modality for listed in MATCHERS} == set(INPUTS)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(("listed", "form"), CASES)
def test_the_contract(listed, form, count):
    matcher, probe = listed.matcher, form.sample(OWNER, PROBE)
    assert modality_taken_by(matcher) == listed.modality
    references = [form.preprocess(form.sample(OWNER, attempt)) for attempt in range(count)]
    before = [form.content(reference).copy() for reference in references]
    state = matcher.enroll(references)

    def distances(sample, state=state):
        return matcher.compare(state, form.preprocess(sample)).distances

    genuine, impostor = distances(probe), distances(form.sample(IMPOSTOR, PROBE))
    assert genuine.shape == (len(set(matcher.distance_names)),)
    assert np.isfinite([genuine, impostor]).all()
    if listed.name in IGNORE_THE_PROBE:
        assert np.array_equal(genuine, impostor)
    else:
        assert genuine.mean() < impostor.mean()

    itself = matcher.compare(state, references[-1])
    assert np.isfinite(itself.distances).all()
    assert itself.nearest == (0 if listed.name in IGNORE_THE_PROBE | POOL_THE_REFERENCES else count - 1)

    assert distances(form.moved(probe)) == pytest.approx(genuine, abs=0.02)
    sound_cache = matcher.cache_of(state)
    for cache in (sound_cache, b"junk", b"\xff" * len(sound_cache)):
        assert np.array_equal(distances(probe, matcher.enroll(references, cache)), genuine)
    assert all(map(np.array_equal, map(form.content, references), before))

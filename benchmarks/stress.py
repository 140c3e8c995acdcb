"""The default policy under stress, for one signature, on SVC2004 Task 2."""

import numpy as np
from common import arguments, print_table, task2_writers, trials_of, verifiers_in

from sigverify.datasets.protocols import PROTOCOLS, Split, cross_session
from sigverify.evaluation.reports.summary import eer_of, outcome_shares
from sigverify.online.preprocessing import prepare
from sigverify.online.reference_quality import OnlineQuality
from sigverify.synthesis.effects import as_web_capture, size_of


def changing(references=None, probes=None):
    """The cross-session protocol with its references or its probes changed."""

    def protocol(writer, impostors, count):
        for split in cross_session(writer, impostors, count):
            rng = writer.random("changing")
            yield Split(
                [references(sample, rng) if references else sample for sample in split.references],
                *([probes(sample) if probes else sample for sample in group] for group in split[1:]),
            )

    return protocol


def shaky(sample, rng):
    """Signed carelessly on purpose: off in pace, rhythm and shape."""
    t = np.maximum.accumulate(sample.t)
    waves = [np.sin(2 * np.pi * (rng.uniform(0.5, 2) * t + rng.random())) for _ in range(3)]
    wobble = 0.04 * size_of(sample)
    return sample.replace(
        x=sample.x + wobble * waves[0], y=sample.y + wobble * waves[1], t=rng.uniform(0.8, 1.5) * (t + 0.04 * waves[2])
    )


def least_alike(writer, impostors, count):
    """References picked one by one, from both sittings, to be as unlike as can be."""
    motions, chosen = [prepare(sample) for sample in writer.genuines], [0]

    def spread_with(candidate):
        return OnlineQuality().consistency([motions[i] for i in (*chosen, candidate)], states=[], cache=None).spread

    while len(chosen) < count:
        chosen.append(max((i for i in range(len(motions)) if i not in chosen), key=spread_with))
    rest = [sample for i, sample in enumerate(writer.genuines) if i not in chosen]
    yield Split([writer.genuines[i] for i in chosen], rest, list(writer.forgeries), [])


def dropping(*channels):
    return changing(probes=lambda sample: sample.replace(**dict.fromkeys(channels)))


def forgers_choice(verifiers, writers, references):
    """A forgery counts as accepted if it is with any subset of its channels, or as a web capture."""
    tilt = ("azimuth", "altitude")
    subsets = [(), tilt, (*tilt, "pressure"), (*tilt, "device"), (*tilt, "pressure", "device")]
    ways = [*(dropping(*subset) for subset in subsets), changing(probes=as_web_capture)]
    runs = [trials_of(verifiers, writers, way, references).query("label == 'skilled'") for way in ways]
    return 100 * np.any([trials.decision == "accept" for trials in runs], axis=0).mean()


def shares_row(name, trials):
    shares = outcome_shares(trials)
    cells = [
        " / ".join(f"{share:.1f}" for share in shares[label].values()) if label in shares else ""
        for label in ("genuine", "skilled")
    ]
    refused = trials.writer[~trials.enrolled].nunique()
    return [name, *cells, refused, eer_of(trials, "skilled") if "skilled" in shares else ""]


def stress(verifiers, writers):
    cases = {
        "5 references": (cross_session, 5),
        "10 references": (cross_session, 10),
        "the 5 least alike": (least_alike, 5),
        "5 shaky references": (changing(references=shaky), 5),
        "no tilt or pressure": (dropping("azimuth", "altitude", "pressure"), 5),
        "nor a named device": (dropping("azimuth", "altitude", "pressure", "device"), 5),
        "web": (PROTOCOLS["web"], 5),
    }
    columns = ["", "Genuine: accept / review / reject %", "Skilled", "Not enrolled", "EER %"]
    rows = [shares_row(name, trials_of(verifiers, writers, *case)) for name, case in cases.items()]
    print_table("SVC2004 Task 2", columns, rows)
    rows = [[count, forgers_choice(verifiers, writers, count)] for count in (5, 1)]
    print_table("With the forger's best choice of channels", ["References", "Forgeries accepted %"], rows)


if __name__ == "__main__":
    given = arguments(__doc__, fitted="The checkpoints of train --folds.", unaware="A bundle that has not seen Task 2.")
    for fitted in (given.fitted, given.unaware):
        print(f"\n# {fitted.name}")
        stress(verifiers_in(fitted), task2_writers(given.data))

"""The replay and enrolment guards, and how far the device changes a score, on every real pen corpus."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from common import data_folder, is_refused, is_replay, pen_corpora, print_table, unguarded_template
from joblib import Parallel, delayed

import sigverify as sv
from sigverify.datasets.subjects import random_impostors_for
from sigverify.online.preprocessing import prepare, timed_motions
from sigverify.online.replay import is_copy, sketch_of
from sigverify.synthesis import edits, effects

RNG = np.random.default_rng(0)


def with_faulty_clock(sample):
    """One stamp in 20 repeats the last, and one in 20 runs backwards."""
    t, draws = sample.t.copy(), RNG.random(len(sample))
    for i in range(2, len(t)):
        if draws[i] < 0.05:
            t[i] = t[i - 1]
        elif draws[i] < 0.1 and sample.t[i - 2] == t[i - 2]:
            t[i] = t[i - 2]
    return sample.replace(t=t)


def with_noise(sample, rng):
    return edits.with_smooth_noise(sample, 0.02, rng)


COPIES = {
    "exact": lambda one, other, rng: one,
    "moved, scaled and turned": lambda one, other, rng: effects.transformed(one, scale=1.7, degrees=25, shift=(40, 20)),
    "jittered by 0.5% of the size": lambda one, other, rng: effects.jittered(one, 0.005, rng),
    "jittered by 4%": lambda one, other, rng: effects.jittered(one, 0.04, rng),
    "retimed": lambda one, other, rng: effects.retimed(one, effects.duration_of(one) * rng.uniform(0.7, 1.3)),
    "at a wandering pace": lambda one, other, rng: edits.with_wandering_pace(one, 0.1, rng),
    "resampled to 30 Hz": lambda one, other, rng: effects.resampled(one, 30),
    "web": lambda one, other, rng: effects.as_web_capture(one),
    "2% of smooth noise": lambda one, other, rng: with_noise(one, rng),
    "4% of smooth noise": lambda one, other, rng: edits.with_smooth_noise(one, 0.04, rng),
    "warped by 10%": lambda one, other, rng: edits.warped(one, 0.1, rng),
    "cropped by 5% at each end": lambda one, other, rng: edits.cropped(one, 0.05),
    "cropped by 10%": lambda one, other, rng: edits.cropped(one, 0.1),
    "averaged point for point": lambda one, other, rng: edits.averaged(one, other, aligned=False),
    "averaged after DTW": lambda one, other, rng: edits.averaged(one, other, aligned=True),
    "smooth noise and a wandering pace": lambda one, other, rng: edits.with_wandering_pace(
        with_noise(one, rng), 0.1, rng
    ),
    "smooth noise, then web": lambda one, other, rng: effects.as_web_capture(with_noise(one, rng)),
    "smooth noise and 0.2% of jitter": lambda one, other, rng: effects.jittered(with_noise(one, rng), 0.002, rng),
}
POOR_DEVICES = {"web": effects.as_web_capture, "30 Hz": lambda sample: effects.resampled(sample, 30)}
DEVICES = {
    "scaled by 3 and moved": lambda sample: effects.transformed(sample, scale=3, shift=(400, 200)),
    "turned by 10 degrees": lambda sample: effects.transformed(sample, degrees=10),
    "no points in the air": effects.without_air_points,
    "a tenth of the stamps wrong": with_faulty_clock,
    "a tenth of the points lost": lambda sample: sample.select(RNG.random(len(sample)) > 0.1),
    "500 Hz": lambda sample: effects.resampled(sample, 500),
    "60 Hz": lambda sample: effects.resampled(sample, 60),
    "30 Hz": lambda sample: effects.resampled(sample, 30),
}


def copies_of_one(verifier, writer):
    """Whether each genuine is flagged, and for each copy of a reference, whether it is caught and accepted."""
    motions = [prepare(sample) for sample in writer.genuines]
    sketches = [sketch_of(motion) for motion in motions]
    flagged = [is_copy(motion, sketches[:i] + sketches[i + 1 :]) for i, motion in enumerate(motions)]
    new = unguarded_template(verifier, writer.genuines[:5])
    used = replace(new, remembered=tuple(sketches[5:]))
    cases = {"reference": (new, writer.genuines[:5]), "remembered": (used, writer.genuines[-5:])}
    rng, rows = writer.random("copies"), []
    for case, (template, originals) in cases.items():
        for name, copy in COPIES.items():
            for sample, other in zip(originals, [*originals[1:], originals[0]], strict=True):
                result = verifier.verify(template, copy(sample, other, rng))
                rows.append([name, case, is_replay(result), result.decision == "accept"])
    return flagged, rows


def flagged_on_devices(writer):
    flagged = {}
    for name, device in POOR_DEVICES.items():
        motions = timed_motions(map(device, writer.genuines))
        sketches = [sketch_of(motion) for motion in motions]
        flagged[name] = sum(is_copy(motion, sketches[:i] + sketches[i + 1 :]) for i, motion in enumerate(motions))
    return Counter(flagged)


def replay(verifier, writers):
    flagged, rows = zip(*Parallel(-1)(delayed(copies_of_one)(verifier, writer) for writer in writers), strict=True)
    flagged = np.concatenate(flagged)
    print(f"Flagged with the writer's other genuines remembered: {flagged.sum()} of {len(flagged)}")
    print("The same, recorded poorly:", dict(sum(Parallel(-1)(map(delayed(flagged_on_devices), writers)), Counter())))
    trials = pd.DataFrame(itertools.chain(*rows), columns=["copy", "case", "caught", "accepted"])
    shares = 100 * trials.pivot_table(["caught", "accepted"], "copy", "case", sort=False).astype(float)
    columns = ["Copy", *(f"Of a {case}: {outcome} %" for outcome, case in shares.columns)]
    print_table(f"Copies of {5 * len(writers)} signatures", columns, shares.reset_index().to_numpy().tolist())


def enrolment(verifier, corpora):
    rows = []
    for corpus in corpora:
        real, with_impostor, two_people = [], [], []
        for position, writer in enumerate(corpus.writers):
            real.append(is_refused(verifier, writer.genuines[:5]))
            for impostor in random_impostors_for(writer, corpus.writers, 5):
                with_impostor.append(is_refused(verifier, [*writer.genuines[:4], impostor]))
            other = corpus.writers[position - 1]
            two_people.append(is_refused(verifier, [*writer.genuines[:3], *other.genuines[:2]]))
        shares = 100 * np.mean(with_impostor), 100 * np.mean(two_people)
        rows.append([corpus.name, f"{sum(real)} of {len(real)}", *shares])
    print_table("Enrolments refused", ["Corpus", "Real", "With a random impostor %", "Two people %"], rows)


def invariance(verifier, writers):
    changes = {name: [] for name in DEVICES}
    for writer in writers:
        template = unguarded_template(verifier, writer.genuines[:5])
        for probe in (*writer.genuines[-3:], *writer.forgeries[:3]):
            before = verifier.verify(template, probe)
            for name, device in DEVICES.items():
                after = verifier.verify(template, device(probe))
                changes[name].append((after.score - before.score, after.decision == before.decision))
    rows = []
    for name, pairs in changes.items():
        shifts, same = np.array(pairs).T
        rows.append([name, shifts.mean(), *np.quantile(np.abs(shifts), [0.5, 0.95]), 100 * same.mean()])
    columns = ["Probe", "Mean shift", "Median size", "95% under", "Same decision %"]
    print_table(f"Change of score, {len(pairs)} genuine and forged probes", columns, rows)


if __name__ == "__main__":
    corpora, verifier = pen_corpora(data_folder(__doc__)), sv.Verifier()
    everyone = [writer for corpus in corpora for writer in corpus.writers]
    replay(verifier, everyone)
    enrolment(verifier, corpora)
    invariance(verifier, [writer for writer in everyone if writer.forgeries and len(writer.genuines) >= 8])

"""What each source of training data is worth: the BLSTM, trained briefly on pen folds 1 and 2, scored on fold 0."""

import collections
import copy
import re
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import data_folder, pen_corpora, print_table
from lognormal_variations import lognormal_variation

import sigverify as sv
from sigverify.bundles.bundle import Bundle
from sigverify.core.network import Network
from sigverify.datasets.folds import DEVELOPMENT_FOLD
from sigverify.datasets.subjects import Writer
from sigverify.datasets.synthetic import pen_writer
from sigverify.metrics import eer
from sigverify.online.matchers.learned_dtw import LearnedDtw
from sigverify.online.preprocessing import prepare
from sigverify.synthesis.effects import as_web_capture, duration_of, retimed
from sigverify.training.online.episodes import Effects, Episodes, Pace, training_subjects
from sigverify.training.online.task import SYNTHETIC_SHARE, network_task
from sigverify.training.scheduling import together
from sigverify.training.trainer import train

STEPS, SEEDS, LEARNING_RATE = 250, (0, 1), 2e-3
EXTRA_SHARE = 0.25
"""The share of episodes that an added source of data gets."""
AS_GENUINE, AS_FORGERY = 0.25, 0.7
"""How strongly a signature is varied, to stand in for each."""


class Varying(Episodes):
    """Uses sigma-lognormal variations where a writer lacks a second signature or a forgery.

    Any other genuine signature is varied with the probability `genuine_chance`.
    """

    def __init__(self, groups, genuine_chance=0.0):
        super().__init__(groups)
        self.genuine_chance = genuine_chance

    def episode_of(self, writer, other, references, genuine, skilled, rng):
        has_one_signature = len(writer.genuines) == 1
        genuine_amounts = [
            AS_GENUINE if has_one_signature or rng.random() < self.genuine_chance else 0
            for _ in range(references + genuine)
        ]
        forgery_amount = 0 if writer.forgeries else AS_FORGERY
        # An episode records its forgeries, references, genuine probes and random impostor in that order.
        self.amounts = iter([*[forgery_amount] * skilled, *genuine_amounts, 0])
        sittings = writer.sittings * 2 if has_one_signature else writer.sittings
        filled = replace(writer, sittings=sittings, forgeries=writer.forgeries or writer.genuines)
        return super().episode_of(filled, other, references, genuine, skilled, rng)

    def recorded(self, sample, setting, speed_up, rng):
        motion, amount = super().recorded(sample, setting, speed_up, rng), next(self.amounts)
        return replace(motion, frames=lognormal_variation(motion.frames, amount, rng)) if amount else motion


def unipen_words(data):
    """Each word of the labs cee and nic, as a writer with one signature."""
    words = []
    with tarfile.open(data / "unipen-words.tar.xz") as archive:
        for member in (member for member in archive if re.search(r"/(cee|nic)/.*\.dat$", member.name)):
            text = archive.extractfile(member).read().decode("latin-1")
            rate = float(re.search(r"\.POINTS_PER_SECOND\s+(\S+)", text)[1])
            parts = [
                (kind, np.array(rows.split(), float)) for kind, rows in re.findall(r"\.PEN_(DOWN|UP)([^.]*)", text)
            ]
            parts = [(kind, values.reshape(-1, 2)) for kind, values in parts if len(values)]
            for first, last in re.findall(r"\.SEGMENT WORD (\d+)-(\d+)", text)[:30]:
                word_parts = parts[int(first) : int(last) + 1]
                x, y = np.concatenate([points for _, points in word_parts]).T
                stroke = np.concatenate(
                    [[i if kind == "DOWN" else -1] * len(points) for i, (kind, points) in enumerate(word_parts)]
                )
                word = sv.Trajectory(x, -y, np.arange(len(x)) / rate, stroke=stroke)
                words.append(Writer("unipen", str(len(words)), 1, ((word,),), ()))
    return words


def cases_of(writer):
    """Four sets of five references, each against the other sitting, as recorded, retimed and on the web."""
    seconds = np.mean([duration_of(sample) for sample in writer.genuines])
    motions = writer.map(prepare)
    hurried = [prepare(retimed(forgery, seconds)) for forgery in writer.forgeries]
    web = writer.map(lambda sample: prepare(as_web_capture(sample)))
    for enrolled, probed in ((0, 1), (1, 0)):
        for references in (motions.sittings[enrolled][:5], motions.sittings[enrolled][5:]):
            yield "cross-session", references, motions.sittings[probed], motions.forgeries
            yield "retimed", references, motions.sittings[probed], hurried
            timed = [reference.limited_to(frozenset({"time"})) for reference in references]
            yield "web", timed, web.sittings[probed], web.forgeries


def eers_of(model, cases):
    matcher, scores = LearnedDtw("blstm", Network(model)), collections.defaultdict(lambda: ([], []))
    for protocol, references, *sides in cases:
        state = matcher.enroll(references)
        for side, probes in zip(scores[protocol], sides, strict=True):
            side += [-matcher.compare(state, probe).distances.mean() for probe in probes]
    return [100 * eer(genuine=np.array(genuine), impostor=np.array(forged)) for genuine, forged in scores.values()]


def trained(episodes, start):
    """An exported network for each seed."""
    with tempfile.TemporaryDirectory() as folder:
        targets = {seed: Path(folder, f"{seed}.onnx") for seed in SEEDS}
        runs = [
            train(network_task("blstm", copy.copy(episodes), STEPS, seed, LEARNING_RATE, start), target)
            for seed, target in targets.items()
        ]
        collections.deque(together(runs), maxlen=0)
        return [target.read_bytes() for target in targets.values()]


def main():
    data = data_folder(__doc__)
    writers = [writer for corpus in pen_corpora(data) if corpus.name != "mobisig" for writer in corpus.writers]
    training = [writer for writer in writers if writer.fold != DEVELOPMENT_FOLD]
    real = training_subjects(writer for writer in training if writer.forgeries)
    unforged = [replace(writer, forgeries=()) for writer in real]
    usual = [(real, 1 - SYNTHETIC_SHARE), ([pen_writer(seed) for seed in range(1000, 1050)], SYNTHETIC_SHARE)]
    variants = {
        "The recipe": Episodes(usual),
        "From nothing": Episodes(usual),
        "From nothing, with no synthetic people": Episodes(usual[:1]),
        "Variations as genuines": Varying(usual, genuine_chance=0.5),
        "Variations as forgeries": Varying([*usual, (unforged, EXTRA_SHARE)]),
        "UNIPEN words": Varying([*usual, (unipen_words(data), EXTRA_SHARE)]),
        "No forgeries at genuine speed": Episodes(usual, Effects(forger_paces=[Pace(1, 1.3, 1.7)])),
        "No 60 Hz, pixels or missing pressure": Episodes(usual, Effects(web=0, no_pressure=0)),
        "No rotation": Episodes(usual, Effects(turning=0)),
    }
    held_out = [writer for writer in writers if writer.fold == DEVELOPMENT_FOLD]
    cases = [case for writer in held_out if writer.corpus.startswith("svc2004-task") for case in cases_of(writer)]
    start = Bundle.load("synthetic").files["blstm.onnx"]
    rows = [["No real signatures", *eers_of(start, cases), ""]]
    for name, episodes in variants.items():
        networks = trained(episodes, None if name.startswith("From nothing") else start)
        eers = np.array([eers_of(network, cases) for network in networks])
        rows.append([name, *eers.mean(axis=0), np.ptp(eers, axis=0).max()])
    columns = ["", "cross-session", "retimed", "web", "Widest gap between seeds"]
    print_table("Skilled EER %, both SVC2004 tasks pooled, mean over seeds", columns, rows)


if __name__ == "__main__":
    main()

"""The training task for pen signatures: two frame encoders, a Siamese network and the residual network, beside DTW."""

import collections
import functools
import zlib
from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn

from sigverify.bundles.assembly import ONLINE
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.design import fit_model
from sigverify.calibration.online import OnlineDesign
from sigverify.calibration.refitting import check_networks_unaware
from sigverify.calibration.trials import TrialTable
from sigverify.core.errors import TrainingError
from sigverify.core.trajectory import Trajectory
from sigverify.datasets.catalog import Catalog
from sigverify.datasets.folds import FOLDS
from sigverify.datasets.provenance import described, merged
from sigverify.datasets.subjects import Corpus, Writer
from sigverify.datasets.synthetic import (
    CALIBRATION_SEEDS,
    FIRST_TRAINING_SEED,
    calibration_writer,
    pen_writer,
    synthetic_catalog,
    synthetic_corpus,
)
from sigverify.pipeline.registry import MatcherSource
from sigverify.pipeline.schema import Training
from sigverify.training.checkpoints import cached
from sigverify.training.cross_fitting import People, Settings, TrainingTask, digest_of, share_of_steps
from sigverify.training.online import residual
from sigverify.training.online.episodes import Effects, Episodes, training_subjects
from sigverify.training.online.losses import pair_loss, triplet_loss
from sigverify.training.online.networks import NETWORK_NAMES, exported, load_weights, new_network
from sigverify.training.trainer import Hyperparameters, NetworkTask

SYNTHETIC_SHARE = 0.3
_STEPS_PER_WRITER, _LEAST_STEPS, _SYNTHETIC_STEPS = 6, 300, 2500
_RESIDUAL_STEPS_FACTOR, _MOST_RESIDUAL_STEPS = 6, 8000  # Its steps are far shorter than an encoder's.
_RESIDUAL_SYNTHETIC_SHARE = 0.1
_EPISODES_PER_SYNTHETIC_WRITER, _MOST_SYNTHETIC_WRITERS = 10, 1000
_HYPERPARAMETERS = Hyperparameters(
    warm_up_steps=30, final_rate_share=0.2, weight_decay=0.01, max_gradient_norm=1, max_weight=100, averaged_share=0.15
)


def network_task(
    name: str, episodes: Episodes, steps: int, seed: int = 0, rate: float | None = None, start: bytes | None = None
) -> NetworkTask:
    """`start` is an exported network to train further."""
    seed = zlib.crc32(f"{name}/{seed}".encode())

    def build() -> nn.Module:
        network = new_network(name, seed)
        if start is not None:
            load_weights(network, start)
        return network

    def loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        return (pair_loss if name == "siamese" else triplet_loss)(network, episodes, rng)

    hyperparameters = _HYPERPARAMETERS._replace(learning_rate=rate or (2e-3 if start else 3e-3))
    return NetworkTask(name, build, loss, exported, steps, seed, hyperparameters)


def _check_enough(subjects: list[Writer]) -> None:
    counts = collections.Counter(writer.fold for writer in subjects)
    if min(counts[fold] for fold in range(FOLDS)) < 2:
        raise TrainingError(
            "too_little_data",
            f"Too little data to train on: {len(subjects)} writers have two or more timed genuine signatures and a "
            f"skilled forgery. Each of the {FOLDS} folds needs two such, and calibration needs about 300 forgeries.",
        )


class OnlineTask(TrainingTask):
    design = OnlineDesign()

    def __init__(self, catalog: Catalog | None, settings: Settings, start: Bundle | None = None) -> None:
        """With no catalog, it uses synthetic people only. Those are never short, so none both trains and calibrates."""
        self._start, self._subjects, usual_steps = start, [], _SYNTHETIC_STEPS
        if start is not None and not all(f"{name}.onnx" in start.files for name in NETWORK_NAMES):
            raise TrainingError("no_networks", f"The bundle {start.id} has no networks to start from.")
        if catalog is not None:
            if start is not None:
                check_networks_unaware(start, ONLINE, catalog)
            forged = (writer for corpus in catalog.in_memory() for writer in corpus.writers if writer.forgeries)
            self._subjects = training_subjects(forged)
            _check_enough(self._subjects)
            usual_steps = max(_STEPS_PER_WRITER * len(self._subjects), _LEAST_STEPS)
        self._steps = settings.steps or usual_steps
        catalog = catalog or synthetic_catalog(calibration_writer, CALIBRATION_SEEDS, settings.progress)
        super().__init__(catalog, settings, start=start and start.id)

    @functools.cached_property
    def synthetic(self) -> Corpus[Trajectory]:
        episodes = 2 * self._steps * (SYNTHETIC_SHARE if self._subjects else 1)
        count = min(max(round(episodes / _EPISODES_PER_SYNTHETIC_WRITER), 4), _MOST_SYNTHETIC_WRITERS)
        seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + count)
        return synthetic_corpus(map(pen_writer, self.settings.progress(seeds, "Making synthetic people", count)))

    def subjects_among(self, people: People) -> list[Writer]:
        keys = {person.key for person in people}
        return [writer for writer in self._subjects if writer.key in keys]

    def check(self, people: People) -> None:
        """The DTW matcher alone shows whether there is enough to calibrate on."""
        dtw, path = [MatcherSource("dtw")], self.settings.checkpoints / f"trials-dtw-{digest_of(people)}.npz"
        fit_model(self.design, cached(path, lambda: self.trials(dtw, people).to_bytes(), TrialTable.from_bytes), dtw)

    def episodes(self, subjects: list[Writer], synthetic_share: float, effects: Effects | None = None) -> Episodes:
        real = [(subjects, 1 - synthetic_share)] if subjects else []
        return Episodes([*real, (self.synthetic.writers, synthetic_share)], effects)

    def networks(self, people: People) -> dict[str, NetworkTask]:
        subjects, tasks = self.subjects_among(people), []
        seed, rate, steps = self.settings.seed, self.settings.learning_rate, share_of_steps(self._steps, subjects)
        episodes = self.episodes(subjects, SYNTHETIC_SHARE)
        for name in NETWORK_NAMES:
            start = self._start.files[f"{name}.onnx"] if self._start else None
            tasks.append(network_task(name, episodes, steps, seed, rate, start))
        episodes = self.episodes(subjects, _RESIDUAL_SYNTHETIC_SHARE, residual.EFFECTS)
        residual_steps = min(_RESIDUAL_STEPS_FACTOR * steps, _MOST_RESIDUAL_STEPS)
        tasks.append(residual.residual_task(episodes, residual_steps, seed, rate))
        return {f"{task.name}.onnx": task._replace(name=f"{task.name}-{digest_of(subjects)}") for task in tasks}

    def matchers(self, people: People, networks: Mapping[str, bytes]) -> list[MatcherSource]:
        """Any further matchers of the bundle that it starts from are kept."""
        trained = [MatcherSource(file.removesuffix(".onnx"), {file: model}) for file, model in networks.items()]
        ours = [MatcherSource("dtw"), *trained, MatcherSource("forgeability")]
        earlier = self._start.sources(ONLINE) if self._start else []
        return ours + [source for source in earlier if source.name not in {matcher.name for matcher in ours}]

    def provenance(self, people: People) -> Training:
        subjects = self.subjects_among(people)
        keys = {writer.key for writer in (*subjects, *self.synthetic.writers)}
        earlier = self._start.manifest.models[ONLINE].training if self._start else None
        return Training(
            seed=self.settings.seed,
            steps=share_of_steps(self._steps, subjects),
            started_from=self._start.manifest.name if self._start else None,
            data=merged(described([*self.catalog.corpora, self.synthetic], keys), earlier.data if earlier else []),
        )

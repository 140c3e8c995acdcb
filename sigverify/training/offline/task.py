"""The training task for scanned signatures: one CNN, which starts from ImageNet's weights."""

import collections
import functools
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path

import numpy as np
import torch

from sigverify.bundles.assembly import OFFLINE
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.offline import OfflineDesign
from sigverify.core.errors import TrainingError
from sigverify.datasets.catalog import Catalog
from sigverify.datasets.folds import FOLDS
from sigverify.datasets.provenance import described
from sigverify.datasets.subjects import Subject
from sigverify.datasets.synthetic import CALIBRATION_SEEDS, FIRST_TRAINING_SEED, synthetic_catalog
from sigverify.offline.matchers.cnn import NETWORK_FILE
from sigverify.pipeline.registry import MatcherSource
from sigverify.pipeline.schema import Training
from sigverify.training.cross_fitting import People, Settings, TrainingTask, digest_of, share_of_steps
from sigverify.training.offline.batches import GROUP, draw_batch
from sigverify.training.offline.dataset import Cleaned, as_drawn, cleaned_subjects, scanned_writer, with_recordings
from sigverify.training.offline.losses import batch_loss
from sigverify.training.offline.network import FIRST_WEIGHTS, CellNetwork, exported, new_network
from sigverify.training.trainer import Hyperparameters, NetworkTask

_STEPS_PER_WRITER, _LEAST_STEPS = 0.7, 100
_SYNTHETIC_SUBJECTS = 300
_PCA_WRITERS = 32


def network_task(
    subjects: list[Subject[Cleaned]], steps: int, seed: int = 0, rate: float | None = None, weights: Path | None = None
) -> NetworkTask:
    def build() -> CellNetwork:
        network, pictures = new_network(seed, weights), draw_batch(subjects, _PCA_WRITERS, np.random.default_rng(seed))
        network.fit_projection(torch.from_numpy(pictures).flatten(0, 1)[:, None])
        return network

    loss = functools.partial(batch_loss, subjects)
    hyperparameters = Hyperparameters(rate or 1.5e-3, warm_up_steps=10, max_gradient_norm=5)
    return NetworkTask(f"scan-{digest_of(subjects)}", build, loss, exported, steps, seed, hyperparameters)


def trainable(subjects: Iterable[Subject[Cleaned]]) -> list[Subject[Cleaned]]:
    return [subject for subject in subjects if min(len(subject.genuines), len(subject.forgeries)) >= GROUP]


def steps_for(subjects: Sized) -> int:
    return max(round(_STEPS_PER_WRITER * len(subjects)), _LEAST_STEPS)


def matchers_with(networks: Mapping[str, bytes]) -> list[MatcherSource]:
    return [MatcherSource("cnn", networks, {"version": 2}), MatcherSource("hinge")]


class OfflineTask(TrainingTask):
    design = OfflineDesign()

    def __init__(
        self, scans: Catalog | None, recordings: Catalog | None, settings: Settings, start: Bundle, weights: Path | None
    ) -> None:
        """With no scans, it uses synthetic people only. `weights` are ImageNet's, in place of a download."""
        self._start, self._weights, self._is_synthetic = start, weights, scans is None
        if scans is None:
            count = max(min(settings.steps or _SYNTHETIC_SUBJECTS, _SYNTHETIC_SUBJECTS), 2)
            seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + count)
            self._catalogs = [synthetic_catalog(scanned_writer, seeds, settings.progress)]
            scans = synthetic_catalog(scanned_writer, CALIBRATION_SEEDS, settings.progress)
        elif recordings is None:
            self._catalogs = [scans]
        else:
            self._catalogs = [scans, as_drawn(recordings)]
            scans = with_recordings(*self._catalogs)
        self._corpora = [corpus for catalog in self._catalogs for corpus in catalog.corpora]
        trained_on = [[corpus.name, corpus.checksum] for corpus in self._corpora]
        super().__init__(scans, settings, start=start.id, recordings=trained_on)

    @functools.cached_property
    def _subjects(self) -> list[Subject[Cleaned]]:
        cleaned = (
            subject for catalog in self._catalogs for subject in cleaned_subjects(catalog, self.settings.progress)
        )
        return trainable(cleaned)

    def _subjects_for(self, people: People) -> list[Subject[Cleaned]]:
        """All in the same folds, recordings too. Synthetic subjects are none of those who calibrate, so all serve."""
        folds = {person.fold for person in people}
        return [subject for subject in self._subjects if self._is_synthetic or subject.fold in folds]

    def _steps_for(self, people: People) -> int:
        steps = self.settings.steps or steps_for(self._subjects)
        return steps if self._is_synthetic else share_of_steps(steps, people)

    def check(self, people: People) -> None:
        counts = collections.Counter(subject.fold for subject in self._subjects)
        if not self._is_synthetic and min(counts[fold] for fold in range(FOLDS)) < 2:
            raise TrainingError(
                "too_little_data",
                f"Each of the {FOLDS} folds needs two writers with {GROUP} genuine signatures and as many forgeries.",
            )

    def networks(self, people: People) -> dict[str, NetworkTask]:
        seed, rate = self.settings.seed, self.settings.learning_rate
        return {
            NETWORK_FILE: network_task(self._subjects_for(people), self._steps_for(people), seed, rate, self._weights)
        }

    def matchers(self, people: People, networks: Mapping[str, bytes]) -> list[MatcherSource]:
        """Any further matchers of the bundle that it starts from are kept."""
        earlier = self._start.sources(OFFLINE) if OFFLINE in self._start.manifest.models else []
        ours = {source.name: source for source in matchers_with(networks)}
        return [*ours.values(), *(source for source in earlier if source.name not in ours)]

    def provenance(self, people: People) -> Training:
        data = described(self._corpora, {subject.key for subject in self._subjects_for(people)})
        return Training(seed=self.settings.seed, steps=self._steps_for(people), started_from=FIRST_WEIGHTS, data=data)

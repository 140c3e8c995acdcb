"""Verifiers that have not seen the writers they will score."""

from collections.abc import Iterator, Sequence

from sigverify.evaluation.corpora import Corpus
from sigverify.fitting.bundles import fit_bundle
from sigverify.fitting.folds import FOLDS
from sigverify.fitting.trials import Batch
from sigverify.models.bundle import Bundle
from sigverify.online.multi_dtw import MultiDtw
from sigverify.verifier import Verifier


def verifiers_by_fold(batches: Sequence[Batch], corpora: Sequence[Corpus]) -> Iterator[tuple[int, Verifier]]:
    """For each fold, fusion and calibration fitted afresh on the other folds' writers."""
    described = [corpus.description() for corpus in corpora]
    for fold in range(FOLDS):
        others = [batch for batch in batches if batch.fold != fold]
        yield fold, Verifier(fit_bundle(f"fold{fold}", MultiDtw(), others, described))


def writers_seen_by(bundle: Bundle, corpora: Sequence[Corpus]) -> dict[str, int]:
    """For each corpus, how many of its writers the bundle was fitted on, going by their names."""
    fitted = {f"{corpus.name}/{writer}" for corpus in bundle.manifest.training_data for writer in corpus.writers}
    counts = {corpus.name: sum(writer.key in fitted for writer in corpus.writers) for corpus in corpora}
    return {name: count for name, count in counts.items() if count}

"""Error rates from scores. Higher is more genuine, and a score on a threshold is accepted."""

import numpy as np

from sigverify.core.arrays import Floats, Ints

RESAMPLINGS = 1000


def writer_counts(writers: int, seed: int, resamplings: int = RESAMPLINGS) -> Floats:
    """For each resampling of the writers with replacement, how often each was drawn."""
    shares = np.full(writers, 1 / writers)
    return np.random.default_rng(seed).multinomial(writers, shares, resamplings).astype(np.float64)


def weighted_eers(*, genuine: Floats, impostor: Floats, owners: Ints, counts: Floats) -> Floats:
    """The equal error rate for each row of `counts`, which weighs the writers. NaN where a class is empty.

    `owners` gives the writer of each genuine score, then of each impostor score. The rate is read where the
    straight line between two neighbouring operating points has equal errors.
    """
    scores = np.concatenate([genuine, impostor])
    order = np.argsort(scores, kind="stable")
    is_genuine, owners, ordered = order < len(genuine), owners[order], scores[order]
    last_of_tie = np.append(ordered[1:] != ordered[:-1], True)
    rates = np.full(len(counts), np.nan)
    for row, count in enumerate(counts):
        weights = count[owners]
        lost, stopped = (np.append(0, np.cumsum(weights * side)[last_of_tie]) for side in (is_genuine, ~is_genuine))
        if lost[-1] > 0 and stopped[-1] > 0:
            false_reject, false_accept = lost / lost[-1], 1 - stopped / stopped[-1]
            excess = false_reject - false_accept
            after = int(np.argmax(excess >= 0))
            rates[row] = np.interp(0, excess[after - 1 : after + 1], false_reject[after - 1 : after + 1])
    return rates


def eer(*, genuine: Floats, impostor: Floats) -> float:
    """The equal error rate with one threshold, as a share."""
    owners = np.zeros(len(genuine) + len(impostor), np.int64)
    return float(weighted_eers(genuine=genuine, impostor=impostor, owners=owners, counts=np.ones((1, 1)))[0])


def cautious_upper_cuts(scores: Floats, owners: Ints, rates: Floats, confidence: float) -> Floats:
    """For each rate, a cut that no more than that share of scores reaches, each writer counting alike.

    Errors cluster in a few writers, so the cut is the one that holds in `confidence` of their resamplings.
    """
    order = np.argsort(-scores)
    _, owners, sizes = np.unique(owners[order], return_inverse=True, return_counts=True)
    cuts = []
    for count in writer_counts(len(sizes), seed=0, resamplings=400):
        reaching = np.cumsum((count / sizes)[owners]) / len(sizes)
        cuts.append(scores[order[np.searchsorted(reaching, rates, side="right").clip(max=len(order) - 1)]])
    return np.asarray(np.quantile(cuts, confidence, axis=0) + 1e-6)

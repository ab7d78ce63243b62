"""95% confidence intervals from a stratified sample, in percent.

Each treats the sample as a simple one of an effective size. That is Kish's, or less where a stratum
that is thinly sampled also varies more than the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy_estimate(right: Sequence[np.ndarray], sizes: Sequence[float]) -> Estimate:
    """Clopper and Pearson's interval. `right` has each stratum's marks, and `sizes` its weight."""
    (share,), count, seen = _shares([right], sizes)
    hits, misses = share * count, (1 - share) * count
    low = betaincinv(hits, misses + 1, 0.025) if share > 1e-9 else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if share < 1 - 1e-9 else 1.0
    # A stratum without labels could be all wrong or all right.
    return Estimate(100 * share, 100 * seen * float(low), 100 * (seen * float(high) + 1 - seen))


def gain_estimate(
    right: Sequence[np.ndarray], before: Sequence[np.ndarray], sizes: Sequence[float]
) -> Estimate:
    """The difference of two models on the same images, with Bonett and Price's interval."""
    pairs = list(zip(right, before, strict=True))
    marks = [[new & ~old for new, old in pairs], [old & ~new for new, old in pairs]]
    shares, count, seen = _shares(marks, sizes)
    won, lost = ((share * count + 1) / (count + 2) for share in shares)
    margin = _Z * np.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
    low, high = (seen * (won - lost + sign * margin) + sign * (1 - seen) for sign in (-1, 1))
    return Estimate(100 * (shares[0] - shares[1]), 100 * max(low, -1.0), 100 * min(high, 1.0))


def _shares(
    marks: Sequence[Sequence[np.ndarray]], sizes: Sequence[float]
) -> tuple[list[float], float, float]:
    """Returns each kind of mark's share, the effective size, and the weight that was sampled."""
    counts = np.array([len(stratum) for stratum in marks[0]])
    sampled = np.flatnonzero(counts).tolist()
    weights = np.array(sizes, float)[sampled]
    seen, weights = weights.sum() / sum(sizes), weights / weights.sum()
    shares = [float(weights @ [kind[stratum].mean() for stratum in sampled]) for kind in marks]
    counts = counts[sampled]
    # A little of a count keeps a small one that looks unanimous from seeming certain.
    smoothed = np.array([[kind[s].sum() + 0.25 for s in sampled] for kind in marks]) / (
        counts + 0.5
    )
    within = np.sum(weights**2 * _variance(smoothed) / counts)
    size = min(1 / np.sum(weights**2 / counts), _variance(smoothed @ weights) / within)
    return shares, float(size), float(seen)


def _variance(shares: np.ndarray) -> np.ndarray:
    """Of a mark that counts 1 for the first kind, and -1 for the second if there is one."""
    return shares.sum(axis=0) - (shares[0] - shares[1:].sum(axis=0)) ** 2


def estimates(
    right: Sequence[np.ndarray], before: Sequence[np.ndarray] | None, sizes: Sequence[float]
) -> dict[str, Estimate]:
    """For a model and, with `before`, for its source-only baseline and the gain over that."""
    found = {"accuracy": accuracy_estimate(right, sizes)}
    if before is not None:
        found["source_only"] = accuracy_estimate(before, sizes)
        found["gain"] = gain_estimate(right, before, sizes)
    return found


def judgement(gain: Estimate) -> str:
    if gain.low > 0:
        return "Adapting helped."
    return "Adapting hurt." if gain.high < 0 else "Adapting made no clear difference."

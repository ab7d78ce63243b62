"""Negative transfer, from the paper's Appendix B. Accuracies and results are in percent."""

from collections.abc import Mapping


def blended_accuracy(by_domain: Mapping[str, float], sizes: Mapping[str, float] | None) -> float:
    """Pooled if the domains' `sizes` are given, else their equal-weight mean."""
    weights = {domain: sizes[domain] if sizes else 1 for domain in by_domain}
    return sum(weights[domain] * by_domain[domain] for domain in by_domain) / sum(weights.values())


def absolute_negative_transfer(accuracy: float, source_only: float) -> float:
    """ANT: what adapting lost against not adapting. Eq. 7 prints max, but its tables show this."""
    return min(0.0, accuracy - source_only)


def relative_negative_transfer(
    blended: Mapping[str, float],
    single_target: Mapping[str, float],
    sizes: Mapping[str, float] | None = None,
) -> float:
    """RNT: what adapting to the blend lost against adapting to each domain with its own model."""
    return blended_accuracy(blended, sizes) - blended_accuracy(single_target, sizes)

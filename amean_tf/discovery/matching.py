"""Keeps cluster ids meaningful from one fit to the next."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def matching(previous: np.ndarray, current: np.ndarray, k: int) -> np.ndarray:
    """Returns, for each current id, the previous id that keeps the most images in place."""
    overlap = np.zeros((k, k), np.int64)
    np.add.at(overlap, (current, previous), 1)
    return linear_sum_assignment(overlap, maximize=True)[1]


def assign_with_reseeding(
    codes: np.ndarray, centroids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each code's nearest centroid, which is argmax q, and the centroids.

    An empty cluster's centroid moves to a typical member of the largest cluster and takes a
    part of it. A farthest point would give a cluster of one outlier.
    """
    centroids = centroids.copy()

    def distances() -> np.ndarray:
        return np.stack([np.square(codes - centroid).sum(axis=1) for centroid in centroids], axis=1)

    for _ in centroids:
        to_centroids = distances()
        clusters = to_centroids.argmin(axis=1)
        sizes = np.bincount(clusters, minlength=len(centroids))
        if sizes.all():
            return clusters, centroids
        members = np.flatnonzero(clusters == sizes.argmax())
        by_distance = members[np.argsort(to_centroids[members, sizes.argmax()], kind="stable")]
        centroids[sizes.argmin()] = codes[by_distance[len(members) // 2]]
    return distances().argmin(axis=1), centroids

"""The report's pictures. Their legends are HTML, so no name of a user's is drawn."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from amean_tf.discovery.descriptors import principal_axes
from amean_tf.report.page import data_uri

LEAST_POINTS = 8


def feature_map(vectors: np.ndarray, colours: Sequence[str]) -> str:
    """A t-SNE plot, or nothing if the vectors cannot make one."""
    centred = normalize(vectors - vectors.mean(axis=0))
    if len(np.unique(centred.round(4), axis=0)) < LEAST_POINTS:
        return ""
    tsne = TSNE(perplexity=min(20, len(vectors) / 4), max_iter=350, angle=0.8, random_state=0)
    points = tsne.fit_transform(centred @ principal_axes(centred, 30))
    order = np.random.default_rng(0).permutation(len(points))
    figure = Figure((4, 4))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    x, y = points[order].T
    axes.scatter(x, y, s=16, c=np.array(colours)[order], alpha=0.8, linewidths=0)
    return _drawn(figure)


def curves(lines: Sequence[tuple[str, np.ndarray]]) -> str:
    """Takes a colour, and rows of a step and a value, for each line."""
    figure = Figure((4.6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="step")
    for colour, points in lines:
        axes.plot(*points.T, color=colour, linewidth=1.5, marker="." if len(points) < 20 else "")
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(alpha=0.25)
    return _drawn(figure)


def _drawn(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_uri("svg+xml", buffer.getvalue())

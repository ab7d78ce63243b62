"""Writes a sweep's figures as Markdown, CSV and LaTeX, and plots them against a varied number."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from amean_tf.files import staged, write_csv, write_text
from amean_tf.sweep.scoring import METRICS, Figure, Varied

KEY = (
    "Percent, at the last step. Columns name the source. "
    "± is the standard deviation over seeds, and a published figure is in brackets: "
    "it is for its own paper's data and training, with any pretrained backbone fine-tuned whole. "
    "A published ANT is worked out from published accuracies, and a published RNT rests on other "
    "papers' single-target figures."
)
_LATEX = {"\\": r"\textbackslash{}", "±": r"$\pm$", "~": r"\~{}", "^": r"\^{}", "|": "$|$"}


def write_tables(figures: Sequence[Figure], seeds: int, stem: Path) -> list[Path]:
    """Returns the files, Markdown first. A cell with fewer than all `seeds` says how many."""
    grids = {
        title: _grid(chosen, seeds)
        for metric, title in METRICS.items()
        if (chosen := [figure for figure in figures if figure.metric == metric])
    }
    markdown, table, latex = (Path(f"{stem}.{suffix}") for suffix in ("md", "csv", "tex"))
    write_text(markdown, "\n\n".join([KEY, *map(_markdown, grids, grids.values())]) + "\n")
    write_text(latex, "\n\n".join(map(_latex, grids, grids.values())) + "\n")
    header = ("method", "settings", "source", "metric", "mean", "spread", "seeds", "published")
    write_csv(table, header, map(_csv_row, figures))
    return [markdown, table, latex, *_plots(figures, stem)]


def _settings(varied: Varied) -> str:
    return " ".join(f"{name}={value}" for name, value in varied)


def _csv_row(f: Figure) -> list[object]:
    spread = "" if f.spread is None else f"{f.spread:.3f}"
    numbers = [f"{f.mean:z.3f}", spread, len(f.by_seed), "" if f.published is None else f.published]
    return [f.method, _settings(f.varied), f.source, f.metric, *numbers]


def _grid(figures: Sequence[Figure], seeds: int) -> list[list[str]]:
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for figure in figures:
        text = f"{figure.mean:z.1f}" + ("" if figure.spread is None else f" ± {figure.spread:.1f}")
        if len(figure.by_seed) < seeds:
            text += f", {len(figure.by_seed)} of {seeds} seeds"
        if figure.published is not None:
            text += f" ({figure.published:.1f})"
        rows[f"{figure.method} {_settings(figure.varied)}".strip()][figure.source] = text
    fullest_first = sorted(rows.values(), key=len, reverse=True)
    columns = list(dict.fromkeys(column for row in fullest_first for column in row))
    return [["Method", *columns], *([n, *(r.get(c, "") for c in columns)] for n, r in rows.items())]


def _markdown(title: str, grid: list[list[str]]) -> str:
    cells = [[re.sub(r"([|<*`\\])", r"\\\1", cell) for cell in row] for row in grid]
    cells.insert(1, ["---"] * len(grid[0]))
    return "\n".join([f"### {title}", "", *(f"| {' | '.join(row)} |" for row in cells)])


def _latex(title: str, grid: list[list[str]]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\±~^|&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), text)

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in grid)
    lines = [r"\begin{table}", rf"\caption{{{title}. {escaped(KEY)}}}"]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}", r"\hline", header, r"\hline"]
    return "\n".join([*lines, *body, r"\hline", r"\end{tabular}", r"\end{table}"])


def _plots(figures: Sequence[Figure], stem: Path) -> list[Path]:
    """One for each setting that takes three numbers or more."""
    accuracies = [figure for figure in figures if figure.metric == "accuracy_ew"]
    numbers = defaultdict(set)
    for name, value in (pair for figure in accuracies for pair in figure.varied):
        if not isinstance(value, str):
            numbers[name].add(value)
    return [_plot(accuracies, n, Path(f"{stem}-{n}.svg")) for n in numbers if len(numbers[n]) > 2]


def _plot(figures: Sequence[Figure], setting: str, path: Path) -> Path:
    from matplotlib.figure import Figure as Canvas

    lines = defaultdict(list)
    for figure in figures:
        others = tuple(pair for pair in figure.varied if pair[0] != setting)
        label = " ".join(filter(None, [figure.method, _settings(others), f"({figure.source})"]))
        if not isinstance(value := dict(figure.varied).get(setting), str):
            lines[label].append((value, figure.mean, figure.spread or 0))
    canvas = Canvas((7, 4), layout="constrained")
    axes = canvas.add_subplot(xlabel=setting, ylabel=METRICS["accuracy_ew"])
    for number, (label, points) in enumerate(lines.items()):
        if points[0][0] is None:
            axes.axhline(points[0][1], label=label, linestyle="--", color=f"C{number}")
        else:
            x, y, spread = zip(*sorted(points), strict=True)
            axes.errorbar(x, y, spread, label=label, marker="o", color=f"C{number}")
    canvas.legend(loc="outside right upper", fontsize="small")
    with staged(path) as draft:
        canvas.savefig(draft, metadata={"Date": None})
    return path

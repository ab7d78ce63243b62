"""The report's opening words."""

from collections.abc import Mapping
from typing import Any

from amean_tf.evaluation.findings import Findings
from amean_tf.evaluation.intervals import estimates, judgement


def verdict(findings: Findings, results: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Returns a headline and its paragraphs."""
    headline, paragraphs = (_scored if findings.exam.right else _unscored)(findings, results)
    if results.get("fell_back"):
        headline, paragraphs = (
            "Adapting collapsed, and was stopped.",
            [results["notice"], *paragraphs],
        )
    if findings.baseline is None and results["method"] != "source_only":
        paragraphs.append(
            "This run has no source-only model, so it cannot say whether adapting helped. "
            "Repeat it with --method=source_only to compare."
        )
    return headline, paragraphs


def _scored(findings: Findings, results: Mapping[str, Any]) -> tuple[str, list[str]]:
    right = list(findings.exam.right.values())
    before = findings.baseline_exam and list(findings.baseline_exam.right.values())
    found = estimates(right, before or None, [1] * len(right))
    ours = found["accuracy"]
    text = f"The model gets {ours.value:.1f}% of the labelled target images right"
    if len(right) > 1:
        text += f", as the mean of {len(right)} domains"
    text += f" (95% interval {ours.low:.1f} to {ours.high:.1f})."
    if "gain" not in found:
        return f"{ours.value:.1f}% right on the target.", [text]
    gain = found["gain"]
    comparison = (
        f"Trained on the source alone, the same network gets {found['source_only'].value:.1f}%. "
        f"The difference is {gain.value:+.1f} points ({gain.low:+.1f} to {gain.high:+.1f})."
    )
    return judgement(gain), [text, comparison]


def _unscored(findings: Findings, results: Mapping[str, Any]) -> tuple[str, list[str]]:
    signs = []
    if "source_validation_accuracy" in results:
        ours = results["source_validation_accuracy"]
        signs.append(f"On source images kept out of training, the model gets {ours:.1f}% right.")
        if findings.baseline is not None:
            theirs = results["source_only"]["source_validation_accuracy"]
            signs.append(f"Without adapting it gets {theirs:.1f}%.")
    if "changed_predictions" in results:
        changed = results["changed_predictions"]
        signs.append(f"Adapting changed {changed:.1f}% of the predictions on the target.")
    advice = "No target image has a label. Label a hundred to find out, as the next section shows."
    return "The accuracy on the target is not known yet.", [
        *filter(None, [" ".join(signs), advice])
    ]

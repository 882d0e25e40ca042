"""Who is taken for whom."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from edgeface.metrics import Outcome

COLUMNS = ("person", "taken_for", "by_recommended", "by_all_models", "photos")


def _mistakes(outcomes: Sequence[Outcome]) -> Counter[tuple[str, str]]:
    return Counter(
        (outcome.names[truth], outcome.names[nearest])
        for outcome in outcomes
        for truth, nearest in zip(outcome.truth, outcome.scores.argmax(axis=1), strict=True)
        if truth != nearest
    )


def confusions(recommended: Sequence[Outcome], everything: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Most often first. A good model errs too rarely to show look-alikes, so all the models count too."""
    own, pooled = _mistakes(recommended), _mistakes(everything)
    photos = Counter(outcome.names[truth] for outcome in recommended for truth in outcome.truth)
    return [
        dict(zip(COLUMNS, (*pair, own[pair], pooled[pair], photos[pair[0]]), strict=True))
        for pair in sorted(pooled, key=lambda pair: (-own[pair], -pooled[pair], pair))
    ]

"""Ward's clustering of the degrees of milling, and how many groups to cut it into."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import ward_tree

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.formulas import Scale

# A gap is a join this many times as high as the next one down.
CLEAR_GAP = 2.0
CLEAR_GAP_AT_THE_TOP = 3.0  # even a steady change gives 2.8 there
LEAST_SHARE_OF_A_GAP = 0.002  # of all variation; below that, chance makes gaps
SHARE_TO_EXPLAIN = 0.9
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Grouping:
    labels: Indices  # each level's group, from 0 in order of milling
    tree: Floats  # as scipy's `linkage` gives it
    rule: str  # what set their number: "gap", "share" or "given"
    explained: Floats  # by 1, 2, ... groups: their share of the variation among milled levels
    scattered: Indices | None  # plain Ward's groups, if they were not runs of neighbours


def group_levels(means: Floats, has_brown: bool, count: int | None = None) -> Grouping:
    """`means` has a row for each degree of milling, in order."""
    points = Scale.standard(means).apply(means)
    plain = _group(points, ward(means), has_brown, count, None)
    if (np.diff(plain.labels) >= 0).all():
        return plain
    # No mill can make a group that skips a degree, so let only neighbours join.
    neighbours = np.eye(len(points), k=1) + np.eye(len(points), k=-1)
    joins, *_, heights = ward_tree(points, connectivity=neighbours, return_distance=True)
    sizes = [1] * len(points)
    for first, second in joins:
        sizes.append(sizes[first] + sizes[second])
    tree = np.column_stack([joins, heights, sizes[len(points) :]])
    return _group(points, tree, has_brown, count, plain.labels)


def ward(means: Floats) -> Floats:
    return np.asarray(linkage(Scale.standard(means).apply(means), "ward"))


def cut(tree: Floats, count: int) -> Indices:
    """Numbered in order of first appearance. scipy's cuts need heights that never fall."""
    size = len(tree) + 1
    labels = np.arange(size)
    for step, (first, second) in enumerate(tree[: size - count, :2]):
        labels[(labels == first) | (labels == second)] = size + step
    _, first_rows, own = np.unique(labels, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[own]


def _group(
    points: Floats, tree: Floats, has_brown: bool, count: int | None, scattered: Indices | None
) -> Grouping:
    left = np.array([_within(points, cut(tree, k)) for k in range(1, len(points) + 1)])
    # Brown rice is far from all the rest: against a total with it, any grouping would look good.
    total = _variation(points[int(has_brown) :])
    explained = np.maximum(1 - left / max(total, NEGLIGIBLE), 0)
    if count:
        rule = "given"
    elif count := _count_at_gap(tree):
        rule = "gap"
    else:
        rule, count = "share", max(2, 1 + int(np.argmax(explained >= SHARE_TO_EXPLAIN)))
    return Grouping(cut(tree, count), tree, rule, explained, scattered)


def _count_at_gap(tree: Floats) -> int | None:
    """At the lowest clear gap, since stages of unequal size leave gaps above it too."""
    heights = tree[::-1, 2]
    shares = heights**2 / (heights**2).sum()
    # Two joins must stay below it: a single pair that happens to be close proves nothing.
    for count in range(len(heights) - 1, 1, -1):
        needed = CLEAR_GAP_AT_THE_TOP if count == 2 else CLEAR_GAP
        is_gap = heights[: count - 1].min() >= needed * heights[count - 1 :].max()
        if is_gap and shares[count - 2] >= LEAST_SHARE_OF_A_GAP:
            return count
    return None


def _within(points: Floats, labels: Indices) -> float:
    return sum(_variation(points[labels == each]) for each in np.unique(labels))


def _variation(points: Floats) -> float:
    return float(len(points) * points.var(axis=0).sum())

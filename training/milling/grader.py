"""The two graders: A on the principal components, B on the reduced set of properties."""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.milling.grading import refusal
from granaryd.models_onnx.mill_card import Property
from granaryd.training.formulas import Scale, nearest_distance, reach
from granaryd.training.milling.components import components
from granaryd.training.milling.grnn import Grnn
from granaryd.training.milling.reduction import Columns
from granaryd.training.milling.trial import level_means
from granaryd.training.samples import Samples

RANGE_MARGIN = 0.2  # of the span on each side: new samples of the end levels scatter beyond it
MOST_SAMPLES = 1000
LEAST_REACH = 1e-3


@dataclass(frozen=True)
class Grader:
    columns: Columns  # its inputs, among all the properties
    inputs: tuple[Property, ...]
    scale: Scale
    projection: Floats
    known: Floats
    reach: float
    grnn: Grnn

    @classmethod
    def fit(
        cls, samples: Samples, properties: list[tuple[str, int]], reduced: Columns | None, seed: int
    ) -> Grader:
        """`properties` has each column's name and readings. With no reduced set, it is type A."""
        columns = reduced or tuple(range(len(properties)))
        samples = Samples(samples.inputs[:, columns], samples.targets, samples.groups)
        margins = RANGE_MARGIN * np.ptp(samples.inputs, axis=0)
        lows, highs = samples.inputs.min(axis=0) - margins, samples.inputs.max(axis=0) + margins
        inputs = tuple(
            Property(properties[column][0], float(low), float(high), properties[column][1])
            for column, low, high in zip(columns, lows, highs, strict=True)
        )
        scale = Scale.standard(samples.inputs)
        projection = np.eye(len(columns)) if reduced else components(samples.inputs).vectors
        # Rice may lie anywhere between two levels, so the widest step is within reach too.
        steps = np.linalg.norm(np.diff(scale.apply(means_by_level(samples)), axis=0), axis=1)
        samples = samples.at_most(MOST_SAMPLES, seed)
        known = scale.apply(samples.inputs)
        own_reach = max(reach(known, samples.groups), *steps, LEAST_REACH)
        grnn = Grnn.fit(Samples(known @ projection, samples.targets, samples.groups))
        return cls(columns, inputs, scale, projection, known, own_reach, grnn)

    def answer(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's degree of milling and strangeness. This is what is exported."""
        points = self.scale.apply(rows)
        strangeness = nearest_distance(points, self.known) / self.reach
        return self.grnn.predict(points @ self.projection), strangeness

    def judge(self, all_properties: Floats) -> Floats:
        """For each row, its degree of milling and whether `mill grade` would refuse it."""
        rows = all_properties[:, self.columns]
        dom_pct, strangeness = self.answer(rows)
        refused = [
            bool(refusal(self.inputs, *each)) for each in zip(rows, strangeness, strict=True)
        ]
        return np.column_stack([dom_pct, refused])


def means_by_level(samples: Samples) -> Floats:
    levels = np.unique(samples.targets, return_inverse=True)[1]
    return np.column_stack([level_means(column, levels) for column in samples.inputs.T])

"""Least squares: multiple linear regression, and the second-order response surface."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import stats

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.comparison import Fit
from granaryd.training.regression.search import Member, Predict, Settings, search
from granaryd.training.samples import Samples

RIDGE_A_ROW = 1e-9  # only so that terms which repeat each other have a solution


class Term(NamedTuple):
    name: str
    coefficient: float
    standard_error: float
    p_value: float


def mlr(samples: Samples, seed: int) -> Fit:
    return search(_polynomials, [{"degree": 1}], samples, seed)


def surface(samples: Samples, seed: int) -> Fit:
    return search(_polynomials, [{"degree": 2}], samples, seed)


def least_squares(terms_of: Callable[[Floats], Floats], samples: Samples) -> Predict:
    terms = terms_of(samples.inputs)
    means = terms.mean(axis=0)
    terms = terms - means
    ridge = RIDGE_A_ROW * len(terms) * np.eye(len(means))
    weights = np.linalg.solve(terms.T @ terms + ridge, terms.T @ samples.targets)
    intercept = samples.targets.mean() - means @ weights
    return lambda rows: terms_of(rows) @ weights + intercept


def surface_terms(samples: Samples, names: Sequence[str]) -> list[Term]:
    """The surface in the table's own units. Empty if the rows cannot tell its terms apart."""
    pairs = combinations_with_replacement(names, 2)
    words = ["intercept", *names, *(" * ".join(pair) for pair in pairs)]
    terms = np.column_stack([np.ones(len(samples)), _second_order(samples.inputs, len(names))])
    lengths = np.maximum(np.linalg.norm(terms, axis=0), np.finfo(float).tiny)
    freedom = len(samples) - len(words)
    if freedom < 1 or np.linalg.matrix_rank(terms / lengths) < len(words):
        return []
    inverse = np.linalg.pinv(terms / lengths) / lengths[:, None]
    coefficients = inverse @ samples.targets
    noise = np.linalg.norm(terms @ coefficients - samples.targets) / np.sqrt(freedom)
    errors = np.maximum(noise * np.linalg.norm(inverse, axis=1), np.finfo(float).tiny)
    p_values = 2 * stats.t.sf(abs(coefficients / errors), freedom)
    return list(map(Term, words, coefficients, errors, p_values, strict=True))


def _polynomials(samples: Samples, candidates: Sequence[Settings], _seed: int) -> Iterator[Member]:
    count = samples.inputs.shape[1]
    terms_by_degree: dict[int, Callable[[Floats], Floats]] = {
        1: lambda rows: rows,
        2: lambda rows: _second_order(rows, count),
    }
    for each in candidates:
        yield Member(least_squares(terms_by_degree[each["degree"]], samples))


def _second_order(rows: Floats, count: int) -> Floats:
    """Each input, then each product of two. An input alone is its product with 1."""
    first, second = np.triu_indices(count)
    is_alone = np.repeat([1.0, 0.0], [count, len(first)])
    left, right = (rows[:, np.append(np.arange(count), each)] for each in (first, second))
    terms: Floats = left * (right * (1 - is_alone) + is_alone)
    return terms

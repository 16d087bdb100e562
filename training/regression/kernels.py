"""The fatty-acid paper's 32 kernels: 28 Gaussian and 4 polynomial."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.formulas import squared_distances

WIDTHS = np.concatenate([np.arange(1, 10) / 100, np.arange(1, 10) / 10, np.arange(1, 11)])
DEGREES = np.arange(1, 5)
NAMES = [*(f"width {each:g}" for each in WIDTHS), *(f"degree {each}" for each in DEGREES)]
# Beyond this a Gaussian is nothing, and the processor slows down on numbers so near 0.
FARTHEST = 50
LEAST_VARIANCE = 1e-12


def gaussian(squares: Floats, width: float) -> Floats:
    """The paper divides by the width's square, not by twice that."""
    values: Floats = np.exp(np.maximum(squares * (-1 / width**2), -FARTHEST))
    return values


def kernel_stack(points: Floats) -> Floats:
    squares, products = squared_distances(points, points), points @ points.T
    stack = np.empty((len(NAMES), *squares.shape))
    for number in range(len(NAMES)):
        stack[number] = _kernel(number, squares, products)
    return stack


def mixed_kernel(rows: Floats, known: Floats, weights: Floats) -> Floats:
    squares, products = squared_distances(rows, known), rows @ known.T
    first, *others = np.flatnonzero(weights).tolist()
    mix: Floats = _kernel(first, squares, products) * weights[first]
    for number in others:
        mix += _kernel(number, squares, products) * weights[number]
    return mix


def variances_and_ranks(stack: Floats) -> tuple[Floats, Floats]:
    """Of each kernel's features. The effective rank says how intricate a shape it can draw."""
    means = stack.mean(axis=2)
    whole = means.mean(axis=1)
    variances = np.maximum(np.einsum("mii->m", stack) / means.shape[1] - whole, LEAST_VARIANCE)
    mean_squares = np.einsum("mij,mij->m", stack, stack) / stack[0].size
    centred_squares = mean_squares - 2 * (means**2).mean(axis=1) + whole**2
    return variances, np.maximum(variances**2 / np.maximum(centred_squares, LEAST_VARIANCE), 1)


def _kernel(number: int, squares: Floats, products: Floats) -> Floats:
    if number < len(WIDTHS):
        return gaussian(squares, WIDTHS[number])
    values: Floats = (products + 1) ** int(DEGREES[number - len(WIDTHS)])
    return values

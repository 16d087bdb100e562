"""A network with one hidden layer, trained by Levenberg-Marquardt with Bayesian regularisation.

The data set the strength of the weight decay (MacKay's evidence rule), so no rows need to be
kept back for early stopping.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.regression.search import Member, Settings
from granaryd.training.samples import Samples

MOST_ROWS = 5000
MOST_STEPS = 150
STEPS_A_ROUND = 10  # the decay is set again after each round
LEAST_GAIN_A_ROUND = 0.005
FIRST_DECAY = 1e-3
DECAY_LIMITS = (1e-7, 1.0)
DAMPING_LIMITS = (1e-7, 1e7)
LARGEST_EXPONENT = 20

# Each gives a unit's output from its input, and its slope from its output.
ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "linear": (lambda sums: sums, np.ones_like),
    "logistic": (lambda sums: (np.tanh(sums / 2) + 1) / 2, lambda out: out * (1 - out)),
    "tanh": (np.tanh, lambda out: 1 - out * out),
    "exponential": (lambda sums: np.exp(np.minimum(sums, LARGEST_EXPONENT)), lambda out: out),
}


@dataclass(frozen=True)
class Perceptron:
    """`weights` holds a row for each input, then the hidden biases, the output's weights and its
    bias. Inputs and output are centred on 0, which is where the decay pulls."""

    activation: str
    size: int
    weights: Floats

    def predict(self, rows: Floats) -> Floats:
        return self._output(self._hidden(rows))

    def errors(self, samples: Samples) -> Floats:
        return self.predict(samples.inputs) - samples.targets

    def jacobian(self, rows: Floats) -> Floats:
        """The slope of each row's output in each weight, a weight to a row."""
        hidden = self._hidden(rows)
        slopes = (ACTIVATIONS[self.activation][1](hidden) * self._layers()[-1]).T.copy()
        by_input = ((2 * rows - 1).T.copy()[:, None] * slopes).reshape(-1, len(rows))
        return np.vstack([by_input, slopes, hidden.T, np.ones(len(rows))]) / 2

    def _layers(self) -> Floats:
        return self.weights[:-1].reshape(-1, self.size)

    def _hidden(self, rows: Floats) -> Floats:
        layers = self._layers()
        return ACTIVATIONS[self.activation][0]((2 * rows - 1) @ layers[:-2] + layers[-2])

    def _output(self, hidden: Floats) -> Floats:
        output: Floats = (hidden @ self._layers()[-1] + (self.weights[-1] + 1)) / 2
        return output


def weight_count(inputs: int, size: int) -> int:
    return (inputs + 2) * size + 1


def perceptrons(samples: Samples, candidates: Sequence[Settings], seed: int) -> Iterator[Member]:
    samples = samples.at_most(MOST_ROWS, seed)
    for each in candidates:
        count = weight_count(samples.inputs.shape[1], each["size"])
        weights = np.random.default_rng(seed).normal(0, samples.inputs.shape[1] ** -0.5, count)
        weights[-each["size"] - 1 :] /= each["size"]
        yield Member(_train(Perceptron(each["activation"], each["size"], weights), samples).predict)


def _train(network: Perceptron, samples: Samples) -> Perceptron:
    decay, damping, identity = FIRST_DECAY, 1.0, np.eye(len(network.weights))
    errors = network.errors(samples)

    def cost(errors: Floats, weights: Floats) -> float:
        return float(errors @ errors + decay * (weights @ weights))

    for _ in range(MOST_STEPS // STEPS_A_ROUND):
        first_cost = cost(errors, network.weights)
        for _ in range(STEPS_A_ROUND):
            jacobian = network.jacobian(samples.inputs)
            curvature = jacobian @ jacobian.T + decay * identity
            slope = jacobian @ errors + decay * network.weights
            while damping < DAMPING_LIMITS[1]:
                _, step, failed = lapack.dposv(curvature + damping * identity, slope)
                trial = Perceptron(network.activation, network.size, network.weights - step)
                trial_errors = trial.errors(samples)
                if not failed and cost(trial_errors, trial.weights) < cost(errors, network.weights):
                    network, errors = trial, trial_errors
                    damping = max(damping / 3, DAMPING_LIMITS[0])
                    break
                damping *= 4
            else:
                return network
        if cost(errors, network.weights) > first_cost * (1 - LEAST_GAIN_A_ROUND):
            break
        used = len(identity) - decay * np.linalg.inv(curvature).trace()
        noise = errors @ errors / max(len(errors) - used, 1)
        decay = float(np.clip(noise * used / (network.weights @ network.weights), *DECAY_LIMITS))
    return network

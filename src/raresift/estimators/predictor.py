"""What a fitted TAN says of a chunk of rows. It leaves the counts behind, so it is cheap to send."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raresift.core.arrays import Floats, log_sum_exp, softmax
from raresift.core.inference import gap_beliefs, log_joint
from raresift.core.network import Network
from raresift.core.states import Cutter, Scale
from raresift.estimators.rows import states_of


class Predictor:
    def __init__(self, scales: Sequence[Scale], network: Network, classes: NDArray[Any]) -> None:
        self._cutter, self._typical = Cutter(scales), [scale.typical for scale in scales]
        self._network, self._classes = network, classes
        _ = network.flat  # now, so that predicting changes nothing

    def joint(self, X: Any) -> Floats:
        return log_joint(self._network, states_of(X, self._cutter))

    def log_posterior(self, X: Any) -> Floats:
        joint = self.joint(X)
        return joint - log_sum_exp(joint)[:, None]

    def posterior(self, X: Any) -> Floats:
        return softmax(self.joint(X))

    def likeliest(self, X: Any) -> NDArray[Any]:
        return np.asarray(self._classes[self.joint(X).argmax(axis=1)])

    def log_likelihood(self, X: Any) -> Floats:
        return log_sum_exp(self.joint(X))

    def imputed(self, X: Any) -> Floats:
        filled = np.array(X.toarray() if sparse.issparse(X) else X, float)
        for i, rows, beliefs in gap_beliefs(self._network, states_of(X, self._cutter)):
            filled[rows, i] = self._typical[i][beliefs.argmax(axis=1)]
        return filled

"""The tail of Fisher's test for tables whose cells need not be whole numbers.

Fisher's p-value is the chance that the odds ratio of four gamma variables is below 1, if their
shapes are the cells with 1 added off the diagonal (Altham, "Exact Bayesian Analysis of a 2 x 2
Contingency Table, and Fisher's Exact Significance Test"). Barndorff-Nielsen's r* gives that chance
with a small relative error however far out it lies, which no normal or chi-squared tail does.
"""

from __future__ import annotations

import math

import numpy as np

from gpufpm.model.jagged import Array

_SIGNS = np.array([[1], [-1], [-1], [1]])
_LEAST_CELL = 1e-6
_LEAST_DEVIATION = 1e-4  # in standard deviations: at the mean itself, r* is 0 / 0


def upper_tail(cells: Array) -> Array:
    """The chance of as much on the diagonal or more. The rows are both, one, the other, neither."""
    possible = (cells[[0, 3]] > _LEAST_CELL).all(axis=0)
    both, one, other, neither = cells[:, possible].clip(0) + (_SIGNS < 0)
    total = both + one + other + neither
    rows, columns = np.stack([both + one, other + neither]), np.stack([both + other, one + neither])
    expected = (rows[:, None] * (columns / total)).reshape(4, -1)
    precision = (1 / expected).sum(axis=0)
    surplus = (both * neither - one * other) / total
    least = _LEAST_DEVIATION * np.minimum(precision**-0.5, expected.min(axis=0))
    surplus = np.where(abs(surplus) < least, least, surplus)

    changes = _SIGNS * surplus
    logs = np.log1p((changes / expected).clip(np.finfo(float).eps - 1))
    deviance = 2 * ((expected + changes) * logs - changes).sum(axis=0)
    root = np.sign(surplus) * np.sqrt(deviance)
    score = surplus * np.sqrt(precision) * np.exp(-logs.sum(axis=0) / 2)
    corrected = (root + np.log(score / root) / root) / math.sqrt(2)
    p_values = np.ones(cells.shape[1])
    p_values[possible] = np.fromiter(map(math.erfc, corrected.tolist()), float, len(root)) / 2
    return p_values

"""Pairing the rows of a table with its columns."""

import math
from collections.abc import Sequence, Set

from scipy.optimize import linear_sum_assignment

from mfdnet_ros.geometry.arrays import Array

_FORBIDDEN = -1e6


def cheapest(costs: Array, gate: float) -> list[tuple[int, int]]:
    """The rows and columns of the best assignment, without the pairs that reach the gate."""
    rows, columns = (indices.tolist() for indices in linear_sum_assignment(costs))
    return [pair for pair in zip(rows, columns, strict=True) if costs[pair] < gate]


def best_with_leads(scores: Array, held: Sequence[Set[int]]) -> list[tuple[int, float]]:
    """Each row's column at the highest total, and by how much the total would fall without it.

    That lead is not worked out, but infinite, for a row that gets the only column which it `held`.
    """
    rows, columns = linear_sum_assignment(scores, maximize=True)
    total, choices = scores[rows, columns].sum(), []
    for row, column in enumerate(columns.tolist()):
        lead = math.inf
        if held[row] != {column}:
            without = scores.copy()
            without[row, column] = _FORBIDDEN
            lead = total - without[linear_sum_assignment(without, maximize=True)].sum()
        choices.append((column, lead))
    return choices

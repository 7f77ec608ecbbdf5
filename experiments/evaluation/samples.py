"""The results of runs, and statistics over them."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .jobs import Json

Row = dict[str, Any]
# A key of a run's JSON result, or a function of that result.
Measure = str | Callable[[Json], float]

# The probability that the range of five runs contains the true median.
CONFIDENCE = 15 / 16


def estimate_median(values: Sequence[float]) -> Row:
    """Returns the median of `values`, with a distribution-free confidence interval.

    The interval is the narrowest symmetric pair of order statistics that reaches CONFIDENCE. With
    fewer than five values it is their range, whose confidence is lower.
    """
    ordered, count = sorted(values), len(values)
    trimmed = 0
    while 2 * sum(math.comb(count, k) for k in range(trimmed + 2)) <= (1 - CONFIDENCE) * 2**count:
        trimmed += 1
    return {"value": statistics.median(ordered), "low": ordered[trimmed],
            "high": ordered[count - 1 - trimmed], "runs": count}


def geometric_mean(values: Iterable[float]) -> float:
    """Unlike statistics.geometric_mean, accepts a value of zero, and then returns zero."""
    factors = list(values)
    return float(math.prod(factors) ** (1 / len(factors)))


def compute_ratio(numerator: float, denominator: float) -> float:
    """Returns the quotient, where 0 / 0 is 1 and any other division by zero is infinity."""
    if denominator == 0:
        return 1 if numerator == 0 else math.inf
    return numerator / denominator


@dataclass(frozen=True)
class Sample:
    """The results of one configuration, one per round. `runs` is empty if memory ran out."""

    labels: Row
    runs: list[Json]

    def get_values(self, measure: Measure) -> list[float]:
        return [run[measure] if isinstance(measure, str) else measure(run) for run in self.runs]

    def median(self, measure: Measure) -> float:
        return statistics.median(self.get_values(measure))

    def list_cycles(self) -> list[Json]:
        """Returns the record of every collection in every round."""
        return [cycle for run in self.runs for cycle in run["cycles"]]


def has_labels(row: Row, labels: Row) -> bool:
    return all(row.get(key) == value for key, value in labels.items())


def select_rows(rows: Iterable[Row], **labels: object) -> list[Row]:
    return [row for row in rows if has_labels(row, labels)]


def list_distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """Returns the distinct values of `column`, in order of first appearance."""
    return list(dict.fromkeys(row[column] for row in rows))


class Samples:
    """The samples of one experiment."""

    def __init__(self, samples: Iterable[Sample]):
        self.all = list(samples)

    def select(self, **labels: object) -> list[Sample]:
        """Returns the samples that have `labels`, except those that ran out of memory."""
        return [sample for sample in self.all if sample.runs and has_labels(sample.labels, labels)]

    def list_distinct(self, label: str) -> list[Any]:
        return list_distinct((sample.labels for sample in self.all), label)

    def estimate_ratio(self, measure: Measure, programs: Iterable[str], numerator: Row,
                       denominator: Row) -> Row | None:
        """Estimates the ratio of `measure` between two samples, given by their labels.

        Each round contributes the geometric mean of its ratios over `programs`. Returns None if
        either sample is missing for a program.
        """
        ratios_by_program = []
        for program in programs:
            numerators = self.select(program=program, **numerator)
            denominators = self.select(program=program, **denominator)
            if not numerators or not denominators:
                return None
            ratios_by_program.append(map(compute_ratio, numerators[0].get_values(measure),
                                         denominators[0].get_values(measure)))
        means_by_round = [geometric_mean(ratios) for ratios in zip(*ratios_by_program)]
        return estimate_median(means_by_round) if means_by_round else None


def sum_histograms(histograms: Iterable[Sequence[float]]) -> list[float]:
    return [sum(counts) for counts in zip(*histograms)]


def compute_cumulative_percent(counts: Sequence[float]) -> list[float]:
    """Returns the cumulative distribution of a histogram, or [] if all of `counts` are zero."""
    total = sum(counts)
    return [100 * sum(counts[:end + 1]) / total for end in range(len(counts))] if total else []


def compute_percentile(values: Iterable[float], percent: float) -> float:
    """Returns the percentile by the nearest-rank method."""
    ordered = sorted(values)
    return ordered[max(math.ceil(len(ordered) * percent / 100), 1) - 1]

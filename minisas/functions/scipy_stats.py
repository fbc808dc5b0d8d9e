"""Calling the distributions of `scipy.stats` so that they always come back, whatever their arguments."""

import math
import struct
import warnings
from typing import Any

import numpy as np

from minisas.functions.registry import INVALID, InvalidArgument
from minisas.functions.special import checked

# SciPy sums series for these, and would not come back from larger parameters.
LARGEST_PARAMETER = {
    **dict.fromkeys(["ncx2", "ncf", "nct", "hypergeom", "nchypergeom_fisher"], 1e7),
    **dict.fromkeys(["binom", "nbinom", "poisson"], 1e12),
}
LARGEST_T_SHIFT = 1e3  # the series has about as many terms as its square
# SciPy searches for the quantiles of these. On extreme arguments its search may never end, or may end the process.
_SEARCHED = ("ncx2", "ncf", "nct", "invgauss", "nbinom")
_EXTREME_PARAMETER, _EXTREME_PROBABILITY = 1e4, 1e-9
_QUANTILES = ("ppf", "isf")
_INFINITY_BITS, _LARGEST_COUNT = 0x7FF << 52, 1 << 53


def by_scipy(family: str, method: str, x: float, arguments: list[float]) -> float:
    """`family` and `method` are SciPy's names, except that a mass is a `pdf` too."""
    from scipy import stats

    _check_parameters(family, arguments)
    distribution = getattr(stats, family)
    discrete = isinstance(distribution, stats.rv_discrete)
    with warnings.catch_warnings(action="ignore"):
        try:
            if family == "nchypergeom_fisher":
                return _weighted_hypergeometric(method, x, *arguments)
            if method in _QUANTILES and family in _SEARCHED and 0 < x < 1 and _is_extreme(x, arguments):
                return _bisected(distribution, arguments, x, method == "isf", discrete)
            result = getattr(distribution, method.replace("pdf", "pmf") if discrete else method)(x, *arguments)
        except SystemError:  # Boost, below SciPy, has reported an overflow and then gone on
            raise InvalidArgument from None
    # SciPy's quantile for 0 lies below the values that a discrete distribution takes.
    return checked(max(result, 0) if method in _QUANTILES and discrete else result)


def _check_parameters(family: str, arguments: list[float]) -> None:
    if max(map(abs, arguments)) > LARGEST_PARAMETER.get(family, math.inf):
        raise InvalidArgument
    # Boost ends the process on degrees of freedom that round to none.
    if family in ("ncx2", "ncf", "nct") and min(arguments[:-1]) < 1 / LARGEST_PARAMETER[family]:
        raise InvalidArgument
    if family == "nct" and abs(arguments[-1]) > LARGEST_T_SHIFT:
        raise InvalidArgument


def _is_extreme(p: float, arguments: list[float]) -> bool:
    ordinary = all(1 / _EXTREME_PARAMETER <= abs(value) <= _EXTREME_PARAMETER for value in arguments if value)
    return not ordinary or min(p, 1 - p) < _EXTREME_PROBABILITY


def _bisected(distribution: Any, arguments: list[float], p: float, upper: bool, discrete: bool) -> float:
    """The quantile in at most 64 steps, each of which halves the count of numbers that it may be."""
    if p > 0.5:  # the smaller tail is the more exact
        p, upper = 1 - p, not upper

    def number(place: int) -> float:
        """Numbers are in the order of their bits."""
        return place if discrete else math.copysign(struct.unpack("d", struct.pack("q", abs(place)))[0], place)

    low, high = ends = (-1, _LARGEST_COUNT) if discrete else (-_INFINITY_BITS, _INFINITY_BITS)
    while low < (middle := (low + high) // 2):
        tail = (distribution.sf if upper else distribution.cdf)(number(middle), *arguments)
        if math.isnan(tail):
            return INVALID
        low, high = (low, middle) if (tail <= p if upper else tail >= p) else (middle, high)
    return INVALID if high == ends[1] or low == -_INFINITY_BITS else float(number(high))


def _weighted_hypergeometric(method: str, x: float, size: float, marked: float, drawn: float, odds: float) -> float:
    """Fisher's noncentral distribution, on which SciPy's time grows with the square of the sample."""
    if odds <= 0 or any(count % 1 or not 0 <= count <= size for count in (size, marked, drawn)):
        return INVALID
    counts = np.arange(max(0, marked + drawn - size), min(marked, drawn) + 1)
    k = counts[:-1]
    ratios = odds * (marked - k) * (drawn - k) / ((k + 1) * (size - marked - drawn + k + 1))  # of a mass to the last
    mode = np.count_nonzero(ratios > 1)
    masses = np.concatenate([np.cumprod(1 / ratios[:mode][::-1])[::-1], [1], np.cumprod(ratios[mode:])])
    masses /= masses.sum()
    if method in _QUANTILES:
        below = masses.cumsum() < x if method == "ppf" else masses[::-1].cumsum() > x
        skipped = int(np.count_nonzero(below)) - (method == "isf")
        return float(counts[min(max(skipped, 0), len(k))]) if 0 <= x <= 1 else INVALID
    kind = method.removeprefix("log")
    p = min(masses[counts == x if kind == "pdf" else counts <= x if kind == "cdf" else counts > x].sum(), 1.0)
    return float(p if kind == method else np.log(p))

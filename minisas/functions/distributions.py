"""Probability distributions. Apart from the normal one, SciPy computes them."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from minisas.functions.arithmetic import outside_domain
from minisas.functions.registry import INVALID, InvalidArgument, Num, Text, function
from minisas.functions.scipy_stats import LARGEST_PARAMETER, LARGEST_T_SHIFT, by_scipy
from minisas.functions.special import any_missing, scipy_value
from minisas.model.errors import Unsupported
from minisas.model.kernel import inline_kernel, kernel
from minisas.model.values import MISSING

_ROOT_TWO, _ROOT_TWO_PI = math.sqrt(2), math.sqrt(2 * math.pi)


@function
@inline_kernel
def probnorm(x: Num) -> Num:
    """The standard normal distribution function."""
    return math.erfc(-x / _ROOT_TWO) / 2 if x == x else MISSING


@function
@kernel
def probit(p: Num) -> Num:
    """The standard normal quantile."""
    if not 0 < p < 1:
        return outside_domain(p)
    tail = min(p, 1 - p)
    # Hastings's approximation, then Halley's method.
    t = math.sqrt(-2 * math.log(tail))
    x = (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t
    for _ in range(2):
        error = probnorm(x) - tail if tail < 0.25 else math.erf(x / _ROOT_TWO) / 2 - (tail - 0.5)
        step = error * _ROOT_TWO_PI / math.exp(-x * x / 2)
        x -= step / (1 + x * step / 2)
    return 0.0 if p == 0.5 else x if p < 0.5 else -x


# By the first four letters of its name: from SAS's parameters to the SciPy distribution and its parameters.
Distribution: TypeAlias = Callable[..., tuple[Any, ...]]
_DISTRIBUTIONS: dict[str, Distribution] = {
    "BERN": lambda p: ("bernoulli", p),
    "BETA": lambda a, b, left=0.0, right=1.0: ("beta", a, b, left, right - left),
    "BINO": lambda p, n: ("binom", n, p),
    "CAUC": lambda location=0.0, scale=1.0: ("cauchy", location, scale),
    "CHIS": lambda df, nc=0.0: ("ncx2", df, nc) if nc else ("chi2", df),
    "EXPO": lambda scale=1.0: ("expon", 0.0, scale),
    "F": lambda ndf, ddf, nc=0.0: ("ncf", ndf, ddf, nc) if nc else ("f", ndf, ddf),
    "GAMM": lambda shape, scale=1.0: ("gamma", shape, 0.0, scale),
    "GAUS": lambda mean=0.0, sd=1.0: ("norm", mean, sd),
    "GEOM": lambda p: ("geom", p, -1),
    "HYPE": lambda n, marked, drawn, odds=1.0: (
        ("hypergeom", n, marked, drawn) if odds == 1 else ("nchypergeom_fisher", n, marked, drawn, odds)
    ),
    "IGAU": lambda shape, mean=1.0: ("invgauss", mean / shape, 0.0, shape),
    "LAPL": lambda location=0.0, scale=1.0: ("laplace", location, scale),
    "LOGI": lambda location=0.0, scale=1.0: ("logistic", location, scale),
    "LOGN": lambda mean=0.0, sd=1.0: ("lognorm", sd, 0.0, math.exp(mean)),
    "NEGB": lambda p, n: ("nbinom", n, p),
    "PARE": lambda shape, scale=1.0: ("pareto", shape, 0.0, scale),
    "POIS": lambda mean: ("poisson", mean),
    "T": lambda df, nc=0.0: ("nct", df, nc) if nc else ("t", df),
    "UNIF": lambda left=0.0, right=1.0: ("uniform", left, right - left),
    "WEIB": lambda shape, scale=1.0: ("weibull_min", shape, 0.0, scale),
}
_ALIASES = {"NORM": "GAUS", "WALD": "IGAU"}

# A call of `scipy.stats` takes a hundred times as long as these, which cover most uses.
_SHORTCUTS: dict[tuple[str, str], Callable[..., float]] = {
    ("norm", "cdf"): lambda x, mean, sd: probnorm((x - mean) / sd) if sd > 0 else INVALID,
    ("norm", "sf"): lambda x, mean, sd: probnorm((mean - x) / sd) if sd > 0 else INVALID,
    ("norm", "ppf"): lambda p, mean, sd: mean + sd * probit(p) if sd > 0 else INVALID,
    ("norm", "pdf"): lambda x, mean, sd: (
        math.exp(-(x - mean) / sd * (x - mean) / sd / 2) / (sd * _ROOT_TWO_PI) if sd > 0 else INVALID
    ),
    ("t", "cdf"): lambda x, df: scipy_value("stdtr", df, x),
    ("t", "sf"): lambda x, df: scipy_value("stdtr", df, -x),
    ("t", "ppf"): lambda p, df: scipy_value("stdtrit", df, p),
    ("chi2", "cdf"): lambda x, df: scipy_value("chdtr", df, max(x, 0.0)) if df > 0 else INVALID,
    ("chi2", "sf"): lambda x, df: scipy_value("chdtrc", df, max(x, 0.0)) if df > 0 else INVALID,
    ("chi2", "ppf"): lambda p, df: 2 * scipy_value("gammaincinv", df / 2, p),
    ("f", "cdf"): lambda x, ndf, ddf: scipy_value("fdtr", ndf, ddf, max(x, 0.0)),
    ("f", "sf"): lambda x, ndf, ddf: scipy_value("fdtrc", ndf, ddf, max(x, 0.0)),
    ("f", "ppf"): lambda p, ndf, ddf: scipy_value("fdtri", ndf, ddf, p),
}


def _evaluate(method: str, name: str, x: float, *parameters: float) -> float:
    name = name.strip().upper()
    if name.startswith(("NORMALMIX", "TWEE", "GENP", "CONM")):
        raise Unsupported(f"The {name} distribution")
    distribution = _DISTRIBUTIONS.get(_ALIASES.get(name[:4], name[:4]))
    if distribution is None:
        raise InvalidArgument(1)
    most = distribution.__code__.co_argcount
    if not most - len(distribution.__defaults__ or ()) <= len(parameters) <= most:
        raise InvalidArgument
    if any_missing(x, *parameters):
        return MISSING
    family, *arguments = distribution(*parameters)
    if shortcut := _SHORTCUTS.get((family, method)):
        return shortcut(x, *arguments)
    return by_scipy(family, method, x, arguments)


@function
def cdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The probability of `x` or less."""
    return _evaluate("cdf", distribution, x, *parameters)


@function
def sdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The probability of more than `x`."""
    return _evaluate("sf", distribution, x, *parameters)


@function("PDF", "PMF")
def pdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The density or mass at `x`."""
    return _evaluate("pdf", distribution, x, *parameters)


@function
def logcdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The logarithm of CDF."""
    return _evaluate("logcdf", distribution, x, *parameters)


@function
def logsdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The logarithm of SDF."""
    return _evaluate("logsf", distribution, x, *parameters)


@function("LOGPDF", "LOGPMF")
def logpdf(distribution: Text, x: Num, *parameters: Num) -> Num:
    """The logarithm of PDF."""
    return _evaluate("logpdf", distribution, x, *parameters)


@function
def quantile(distribution: Text, p: Num, *parameters: Num) -> Num:
    """The inverse of CDF."""
    return _evaluate("ppf", distribution, p, *parameters)


@function
def squantile(distribution: Text, p: Num, *parameters: Num) -> Num:
    """The inverse of SDF."""
    return _evaluate("isf", distribution, p, *parameters)


@function
def probt(x: Num, df: Num, noncentrality: Num = 0.0) -> Num:
    """The t distribution function."""
    return cdf("T", x, df, noncentrality)


@function
def tinv(p: Num, df: Num, noncentrality: Num = 0.0) -> Num:
    """The t quantile."""
    return quantile("T", p, df, noncentrality)


@function
def probchi(x: Num, df: Num, noncentrality: Num = 0.0) -> Num:
    """The chi-square distribution function."""
    return INVALID if x < 0 else cdf("CHISQUARE", x, df, noncentrality)


@function
def cinv(p: Num, df: Num, noncentrality: Num = 0.0) -> Num:
    """The chi-square quantile."""
    return quantile("CHISQUARE", p, df, noncentrality)


@function
def probf(x: Num, numerator_df: Num, denominator_df: Num, noncentrality: Num = 0.0) -> Num:
    """The F distribution function."""
    return INVALID if x < 0 else cdf("F", x, numerator_df, denominator_df, noncentrality)


@function
def finv(p: Num, numerator_df: Num, denominator_df: Num, noncentrality: Num = 0.0) -> Num:
    """The F quantile."""
    return quantile("F", p, numerator_df, denominator_df, noncentrality)


@function
def probgam(x: Num, shape: Num) -> Num:
    """The gamma distribution function."""
    return scipy_value("gammainc", shape, x)


@function
def gaminv(p: Num, shape: Num) -> Num:
    """The gamma quantile."""
    return scipy_value("gammaincinv", shape, p)


@function
def probbeta(x: Num, a: Num, b: Num) -> Num:
    """The beta distribution function."""
    return scipy_value("betainc", a, b, x)


@function
def betainv(p: Num, a: Num, b: Num) -> Num:
    """The beta quantile."""
    return scipy_value("betaincinv", a, b, p)


@function
def probbnml(p: Num, trials: Num, successes: Num) -> Num:
    """The binomial distribution function."""
    return INVALID if successes < 0 or successes > trials else cdf("BINOMIAL", successes, p, trials)


@function
def poisson(mean: Num, events: Num) -> Num:
    """The Poisson distribution function."""
    return scipy_value("pdtr", events, mean)


@function
def probnegb(p: Num, successes: Num, failures: Num) -> Num:
    """The negative binomial distribution function."""
    return cdf("NEGBINOMIAL", failures, p, successes)


@function
def probhypr(population: Num, marked: Num, sample: Num, found: Num, odds: Num = 1.0) -> Num:
    """The hypergeometric distribution function."""
    return cdf("HYPERGEOMETRIC", found, population, marked, sample, odds)


@function
def probbnrm(x: Num, y: Num, correlation: Num) -> Num:
    """The bivariate normal distribution function."""
    from scipy.integrate import quad

    if any_missing(x, y, correlation):
        return MISSING
    x, y = min(max(x, -40.0), 40.0), min(max(y, -40.0), 40.0)

    def integrand(angle: float) -> float:
        return math.exp(-max(x * x - 2 * x * y * math.sin(angle) + y * y, 0) / (2 * math.cos(angle) ** 2))

    area: float = quad(integrand, 0, math.asin(correlation), epsabs=1e-13, full_output=True)[0]
    return probnorm(x) * probnorm(y) + area / (2 * math.pi)


def _noncentrality(name: str, *arguments: float) -> float:
    return INVALID if max(map(abs, arguments)) > LARGEST_PARAMETER["nct"] else scipy_value(name, *arguments)


@function
def cnonct(x: Num, df: Num, p: Num) -> Num:
    """The noncentrality at which PROBCHI is `p`."""
    return _noncentrality("chndtrinc", x, df, p)


@function
def fnonct(x: Num, numerator_df: Num, denominator_df: Num, p: Num) -> Num:
    """The noncentrality at which PROBF is `p`."""
    return _noncentrality("ncfdtrinc", numerator_df, denominator_df, p, x)


@function
def tnonct(x: Num, df: Num, p: Num) -> Num:
    """The noncentrality at which PROBT is `p`."""
    from scipy.optimize import brentq
    from scipy.special import nctdtr

    if any_missing(x, df, p):
        return MISSING
    most = LARGEST_PARAMETER["nct"]
    if abs(x) > LARGEST_T_SHIFT or not 1 / most <= df <= most or not 0 < p < 1:
        return INVALID

    # SciPy's own search may never end. Where `nctdtr` is NaN, it is far out in a tail.
    def excess(shift: float) -> float:
        value = float(nctdtr(df, shift, x))
        return (float(shift < x) if math.isnan(value) else value) - p

    width = next((4.0**n for n in range(8) if excess(x - 4.0**n) > 0 > excess(x + 4.0**n)), None)
    if width is None:
        return INVALID
    shift = float(brentq(excess, x - width, x + width, xtol=1e-14, disp=False))
    return shift if abs(excess(shift)) <= 1e-6 * p else INVALID  # otherwise it has found only where the NaNs begin

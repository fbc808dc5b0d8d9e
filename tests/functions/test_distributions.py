"""The distributions that minisas takes over from SciPy on extreme arguments agree with it on those it survives."""

import pytest
from scipy import stats

from minisas.functions import distributions as sas

METHODS = {"cdf": sas.cdf, "sf": sas.sdf, "pmf": sas.pdf, "logcdf": sas.logcdf, "logpmf": sas.logpdf}


@pytest.mark.parametrize("parameters", [(200, 50, 10, 2.5), (30, 25, 12, 0.1), (9, 9, 4, 3)])
def test_the_hypergeometric_with_odds(parameters):
    expected = stats.nchypergeom_fisher(*parameters)
    for method, ours in METHODS.items():
        for x in (-1, 0, 4, 8, 9, 13):
            assert ours("HYPER", x, *parameters) == pytest.approx(getattr(expected, method)(x), abs=1e-9)
    for p in (0.001, 0.3, 0.99):
        assert sas.quantile("HYPER", p, *parameters) == expected.ppf(p)
        assert sas.squantile("HYPER", p, *parameters) == expected.isf(p)


@pytest.mark.parametrize("p", [1e-11, 0.025, 0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("T", (20000, -2), stats.nct(20000, -2)),
        ("F", (3, 50000, 4), stats.ncf(3, 50000, 4)),
        ("CHISQ", (20000, 7), stats.ncx2(20000, 7)),
        ("IGAUSS", (20000, 3), stats.invgauss(3 / 20000, 0, 20000)),
        ("NEGB", (0.25, 20000), stats.nbinom(20000, 0.25)),
    ],
)
def test_quantiles_by_bisection(name, parameters, expected, p):
    assert sas.quantile(name, p, *parameters) == pytest.approx(expected.ppf(p), rel=1e-6)
    assert sas.squantile(name, p, *parameters) == pytest.approx(expected.isf(p), rel=1e-6)

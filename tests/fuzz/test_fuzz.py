"""A short, seeded run of the fuzzer, and proof that its sandbox holds."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.fuzz.programs import feeds_itself
from tests.fuzz.trials import trial


@pytest.mark.parametrize(
    ("kind", "count"), [("programs", 100), ("files", 100), ("places", 20), ("functions", 3), ("formats", 2)]
)
def test_no_internal_error_crash_or_hang(sandbox, kind, count):
    for seed in range(count):
        fault, log = (tried := trial(seed, [kind])).run(sandbox)
        assert not fault, f"{tried.program}\n{log}"


def test_the_sandbox_keeps_programs_in_its_folder(sandbox, tmp_path):
    _, log = sandbox.run(
        f"""data _null_; file '{tmp_path}/direct'; put 'x'; run;
        filename d '.'; data _null_; file d("{tmp_path}/member"); put 'x'; run;
        x 'touch {tmp_path}/command';"""
    )
    assert log.count("ERROR: ") == 3
    assert not list(tmp_path.iterdir())


def test_it_keeps_forks_sqlite_and_cas_there_too(sandbox, tmp_path):
    fault, log = sandbox.run(
        f"""fork; data _null_; file '{tmp_path}/direct'; put 'x'; run; x 'touch {tmp_path}/command'; endfork; waitfor;
        libname db sqlite '{tmp_path}/x.db'; cas casuser='{tmp_path}/cas'; libname c cas; data c.t(promote=yes); run;"""
    )
    assert not fault
    assert "Fork FORK1 has failed" in log
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("proc append base=x data=x; run;", True),
        ("proc append base=x; run;", True),
        ("insert into x select * from x;", True),
        ("proc append base=x data=y; run;", False),
    ],
)
def test_a_table_that_doubles_time_after_time_is_not_tried(step, expected):
    assert feeds_itself(step * 300) == expected
    assert not feeds_itself(step * 3)


def test_a_footer_on_which_pyarrow_would_abort(sandbox):
    """The column is marked as required, although its chunk has statistics on nulls."""
    pq.write_table(pa.table({"n": [1, None]}), sink := io.BytesIO())
    damaged = sink.getvalue().replace(b"\x25\x02\x18\x01n", b"\x25\x00\x18\x01n")
    fault, log = sandbox.run("libname p 'lib'; data t; set p.t; run;", files=[("t.parquet", damaged)])
    assert not fault
    assert "t.parquet is damaged" in log


def test_tnonct_comes_back_from_extreme_arguments(sandbox):
    fault, log = sandbox.run(
        """data _null_; do x = 0, 1e-300, 0.5, 1e7; do df = 1e-5, 0.999999999999; do p = 1e-5, 0.999999999999;
        n = tnonct(x, df, p); end; end; end; n = tnonct(2, 4, probt(2, 4, 1.5)); put n= 12.9; run;"""
    )
    assert not fault
    assert "n=1.500000000" in log


@pytest.mark.parametrize("arguments", ["0.5, 1e-300, -1", "6589336, 31, 6589336"])
def test_the_noncentral_t_refuses_parameters_that_scipy_does_not_survive(sandbox, arguments):
    fault, log = sandbox.run(f"data _null_; x = pdf('t', {arguments}); run;")
    assert not fault
    assert "Invalid argument to function PDF" in log


def test_univariate_refuses_more_frequencies_than_memory_holds(sandbox):
    fault, log = sandbox.run("data t; x = 1; n = 1.7e308; proc univariate; freq n; run;")
    assert not fault
    assert "ERROR: The frequencies of x add up to more than" in log


def test_distributions_come_back_from_what_hangs_or_ends_scipy(sandbox):
    fault, log = sandbox.run(
        """data _null_; x = quantile('igauss', 0.5, 1.7e308, 0.5); x = squantile('f', 1e-5, 1, 100, 5e-324);
        x = quantile('negb', 0.999999999999, 1e-16, 1000); x = squantile('t', 5e-324, 3, 1000);
        x = pdf('t', 1.7e308, 1, 3); x = quantile('beta', 5e-324, 1e12, 0.5); x = tnonct(0.5, 1e-16, 1e-16);
        x = probhypr(1e7, 1e6, 1e6, 990000, 100); put x=; run;"""
    )
    assert not fault
    assert "x=1\n" in log

"""Steps that look independent by row or by BY group, but in which some value passes from one to the next."""

from unittest import mock

import pytest

from minisas.datastep import compiler
from tests.support import batch_size

STEPS = [
    "if x > 1; if first.k then t = 0; t + x;",
    "if x = 1 then delete; if first.k then t = 0; t + x;",
    "if first.k and x > 1 then t = 0; t + x;",
    "retain t; if first.k or x > t then t = x;",
    "retain t; if t > 2 or first.k then u = 1; t = x;",
    "retain t; if first.k or x > 1 then u = t; t = x;",
    "retain t; if x > 2 then t = x;",
    "retain t; output; t = x;",
    "retain t; do i = 2 to x; t = i; end;",
    "retain t; if first.k then u = t; t = x;",
    "array t{1} _temporary_; u = t{1}; t{1} = x;",
    "retain a b; array v{2} a b; v{1 + (x > 1)} = _n_;",
]


@pytest.mark.parametrize("body", STEPS)
def test_threads_change_no_row(job, body):
    step = f"set a; by k; {body} run;"
    with batch_size(2), mock.patch.object(compiler, "OPTIMISE_FROM", 0):
        job.store("a", {"k": None, "x": None}, [(float(i // 3), float(i * 7 % 5)) for i in range(600)])
        job.run(f"options nothreads; data one; {step} options threads; data two; {step}")
    assert job.rows("one") == job.rows("two")


def test_a_wide_table_of_few_rows_is_shared_out(job):
    job.run("data a; array x{400}; do k = 1 to 8000; x1 = mod(k, 7); x400 = k; output; end; run;")
    with batch_size(1000):
        job.run("data a; set a; k = -k; data b(keep=x400 y); set a; if x1 = 0; y = k + _n_; run;")
    assert job.rows("b") == [(k, 0) for k in range(7, 8001, 7)]

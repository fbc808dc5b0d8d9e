"""MERGE, UPDATE and interleaving of tables that share only their key, against the rules written out plainly."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import Job, batch_size

groups = st.lists(st.sampled_from([0, 1, 1, 1, 2, 3, 20]), min_size=6, max_size=6)  # how many rows each key has
sizes = st.sampled_from([1, 2, 3, 7, 65536])


def run(job, counts, size, step):
    """Table t has the columns k and vt, which numbers its rows. Gives the tables, by key, and the step's log."""
    tables = []
    with batch_size(size):
        for t, each in enumerate(counts):
            rows = [(k, n) for n, k in enumerate(k for k, count in enumerate(each) for _ in range(count))]
            job.store(f"t{t}", {"k": None, f"v{t}": None}, [(float(k), float(n)) for k, n in rows])
            tables.append([[n for key, n in rows if key == k] for k in range(len(each))])
        before = len(job.log)
        job.run(step, check=False)
    log = job.log[before:]
    assert [int(n) for n in re.findall(r"There were (\d+) observations", log)] == list(map(sum, counts))
    return list(enumerate(zip(*tables, strict=True))), log


@pytest.fixture(scope="module")
def job():
    with Job() as job:
        yield job.run("options nosource cpucount=3;")


@given(st.lists(groups, min_size=2, max_size=3), sizes)
def test_merge(job, counts, size):
    names = " ".join(f"t{t}(in=in{t})" for t in range(len(counts)))
    step = f"data out; merge {names}; by k; present = in1; ends = last.k; run;"
    by_key, log = run(job, counts, size, step)
    assert job.rows("out") == [
        (k, *(rows[min(i, len(rows) - 1)] if rows else "." for rows in group), bool(group[1]), i == longest - 1)
        for k, group in by_key
        for longest in [max(map(len, group))]
        for i in range(longest)
    ]
    assert ("repeats of BY values" in log) == any(sum(len(rows) > 1 for rows in group) > 1 for _, group in by_key)


@given(st.lists(groups, min_size=2, max_size=3), sizes)
def test_interleaving(job, counts, size):
    by_key, _ = run(job, counts, size, f"data out; set t0-t{len(counts) - 1}; by k; run;")
    assert job.rows("out") == [
        (k, *(n if other == t else "." for other in range(len(group))))
        for k, group in by_key
        for t, rows in enumerate(group)
        for n in rows
    ]


@given(groups, groups, sizes)
def test_update(job, master, transactions, size):
    by_key, _ = run(job, [master, transactions], size, "data out; update t0 t1; by k; run;")
    expected = []
    for k, (old, new) in by_key:
        expected += [(k, old[0] if old else ".", new[-1] if new else ".")] if old or new else []
        expected += [(k, n, ".") for n in old[1:]]
    assert job.rows("out") == expected

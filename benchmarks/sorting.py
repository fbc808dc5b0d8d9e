"""PROC SORT, TRANSPOSE and RANK."""

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks.data import labels, sales
from benchmarks.harness import NUMBERED, Workload, workload

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def sorted_by(table, *keys):
    return Workload(
        {"t": table},
        f"proc sort data=t out=out; by {' '.join(keys)}; run;",
        lambda t: t.sort_values(list(keys), kind="stable", na_position="first"),
        lambda t: t.sort(keys, maintain_order=True),
        query=f"select * exclude (n) from {NUMBERED} order by {' nulls first, '.join([*keys, 'n'])}",
    )


def first_of_each(table, *keys):
    return Workload(
        {"t": table},
        f"proc sort data=t out=out nodupkey; by {' '.join(keys)}; run;",
        lambda t: t.drop_duplicates(list(keys)).sort_values(list(keys)),
        lambda t: t.lazy().unique(keys, keep="first").sort(keys).collect(),
        query=f"select distinct on ({', '.join(keys)}) * exclude (n) from {NUMBERED} order by {', '.join(keys)}, n",
    )


@workload
def number(rows):
    return sorted_by(sales(rows), "amount")


@workload
def short_string(rows):
    return sorted_by(sales(rows), "product")


@workload
def long_string(rows):
    table = sales(rows)
    pages = [f"https://shop.example.com/customers/{n}/orders" for n in range(max(1, rows // 10))]
    return sorted_by(table.append_column("page", labels(table["customer"].to_numpy().astype(int), pages)), "page")


@workload
def three_keys(rows):
    return sorted_by(sales(rows), "region", "customer", "amount")


@workload
def nodupkey_of_many_keys(rows):
    return first_of_each(sales(rows), "customer")


@workload
def nodupkey_of_few_keys(rows):
    return first_of_each(sales(rows), "region", "product")


@workload
def transpose_to_wide(rows):
    random = np.random.default_rng(1)
    cells = np.flatnonzero(random.random(rows) < 0.95)
    table = pa.table(
        {"account": cells // 12 * 1.0, "month": labels(cells % 12, MONTHS), "x": random.random(len(cells))}
    )
    return Workload(
        {"t": table},
        "proc transpose data=t out=out; by account; id month; var x; run;",
        lambda t: t.pivot(index="account", columns="month", values="x").reset_index(),
        lambda t: t.pivot("month", index="account", values="x"),
        query=f"pivot t on month in {tuple(MONTHS)} using first(x) group by account order by account",
    )


@workload
def transpose_to_long(rows):
    random, accounts = np.random.default_rng(1), rows // 12
    table = pa.table({"account": np.arange(accounts) * 1.0, **{month: random.random(accounts) for month in MONTHS}})
    return Workload(
        {"t": table},
        "proc transpose data=t out=out name=month; by account; run;",
        lambda t: t.set_index("account").rename_axis(columns="month").stack().reset_index(name="col1"),
        lambda t: t.unpivot(index="account", variable_name="month", value_name="col1").sort(
            "account", maintain_order=True
        ),
        query="unpivot t on columns(* exclude (account)) into name month value col1",
    )


@workload
def rank(rows):
    return Workload(
        {"t": sales(rows)},
        "proc rank data=t out=out; var amount; ranks place; run;",
        lambda t: t.assign(place=t.amount.rank()),
        lambda t: t.with_columns(place=pl.col("amount").rank()),
        query="""select *, if(amount is null, null, (rank() over w + count(*) over w) / 2) as place
            from t window w as (order by amount)""",
    )

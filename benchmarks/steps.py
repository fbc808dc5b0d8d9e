"""Everyday DATA steps."""

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import customers, readings, sales
from benchmarks.harness import NUMBERED, Workload, workload


@workload
def filter_(rows):
    return Workload(
        {"t": sales(rows)},
        "data out; set t; where amount > 80 and region ne 'West'; run;",
        lambda t: t[(t.amount > 80) & (t.region != "West")],
        lambda t: t.filter((pl.col("amount") > 80) & (pl.col("region") != "West")),
        query="select * from t where amount > 80 and region <> 'West'",
    )


@workload
def subsetting_if(rows):
    return Workload(
        {"t": sales(rows)},
        "data out; set t; if quantity * amount > 900; run;",
        lambda t: t[t.quantity * t.amount > 900],
        lambda t: t.filter(pl.col("quantity") * pl.col("amount") > 900),
        query="select * from t where quantity * amount > 900",
    )


@workload
def derive(rows):
    def with_pandas(t):
        gross = t.quantity * t.amount
        size = pd.Series(
            pd.Categorical.from_codes((gross > 500).astype(int) + (gross > 2000), ["small", "medium", "large"])
        )
        return t.assign(gross=gross, net=gross * np.where(t.quantity >= 10, 0.9, 1.0), size=size.astype("str"))

    def with_polars(t):
        gross = pl.col("quantity") * pl.col("amount")
        size = (
            pl.when(gross > 2000)
            .then(pl.lit("large"))
            .when(gross > 500)
            .then(pl.lit("medium"))
            .otherwise(pl.lit("small"))
        )
        net = gross * pl.when(pl.col("quantity") >= 10).then(0.9).otherwise(1.0)
        return t.lazy().with_columns(gross=gross, net=net, size=size).collect()

    return Workload(
        {"t": sales(rows)},
        """data out; set t; length size $6; gross = quantity * amount;
        if quantity >= 10 then net = gross * 0.9; else net = gross;
        if gross > 2000 then size = 'large'; else if gross > 500 then size = 'medium'; else size = 'small'; run;""",
        with_pandas,
        with_polars,
        query="""select *, quantity * amount as gross, if(quantity >= 10, gross * 0.9, gross) as net,
            case when gross > 2000 then 'large' when gross > 500 then 'medium' else 'small' end as size from t""",
    )


@workload
def concatenate(rows):
    return Workload(
        {"a": sales(rows // 2), "b": sales(rows // 2, seed=2)},
        "data out; set a b; run;",
        lambda a, b: pd.concat([a, b], ignore_index=True),
        lambda a, b: pl.concat([a, b]),
        query="select * from a union all select * from b",
    )


@workload
def running_total(rows):
    return Workload(
        {"t": sales(rows).sort_by("customer")},
        "data out; set t; by customer; if first.customer then total = 0; total + amount; run;",
        lambda t: t.assign(total=t.amount.fillna(0).groupby(t.customer, sort=False).cumsum()),
        lambda t: t.with_columns(total=pl.col("amount").fill_null(0).cum_sum().over("customer")),
        query=f"""select * exclude (n), sum(coalesce(amount, 0)) over (partition by customer order by n) as total
            from {NUMBERED}""",
    )


@workload
def last_of_each_group(rows):
    return Workload(
        {"t": sales(rows).sort_by("customer")},
        "data out; set t; by customer; if last.customer; run;",
        lambda t: t[t.customer != t.customer.shift(-1)],
        lambda t: t.filter(pl.col("customer").ne_missing(pl.col("customer").shift(-1))),
        query="select * from t qualify customer is distinct from lead(customer) over ()",
    )


@workload
def lag(rows):
    return Workload(
        {"t": sales(rows).sort_by("customer")},
        "data out; set t; by customer; change = amount - lag(amount); if first.customer then change = .; run;",
        lambda t: t.assign(change=t.amount.diff().where(t.customer == t.customer.shift())),
        lambda t: t.with_columns(change=pl.when(pl.col("customer").diff() == 0).then(pl.col("amount").diff())),
        query="select *, if(customer = lag(customer) over (), amount - lag(amount) over (), null) as change from t",
    )


@workload
def split(rows):
    return Workload(
        {"t": sales(rows)},
        "data out rest; set t; if region in ('North', 'South') then output out; else output rest; run;",
        lambda t: [t[chosen := t.region.isin(["North", "South"])], t[~chosen]][0],
        lambda t: [t.filter(chosen := t["region"].is_in(["North", "South"])), t.filter(~chosen)][0],
    )


@workload
def merge(rows):
    return Workload(
        {"t": sales(rows).sort_by("customer"), "c": customers(rows).sort_by("customer")},
        "data out; merge t(in=sold) c; by customer; if sold; run;",
        lambda t, c: t.merge(c, on="customer", how="left"),
        lambda t, c: t.set_sorted("customer").join(
            c.set_sorted("customer"), on="customer", how="left", maintain_order="left"
        ),
        query="select * from t left join c using (customer)",
    )


@workload
def hash_lookup(rows):
    return Workload(
        {"t": sales(rows), "c": customers(rows)},
        """data out;
          if _n_ = 1 then do;
            if 0 then set c;
            declare hash h(dataset: 'c'); h.definekey('customer'); h.definedata('segment', 'rate'); h.definedone();
          end;
          set t;
          if h.find() ne 0 then call missing(segment, rate);
        run;""",
        lambda t, c: t.merge(c, on="customer", how="left"),
        lambda t, c: t.join(c, on="customer", how="left", maintain_order="left"),
        query="select * from t left join c using (customer)",
    )


@workload
def arrays(rows):
    """Twelve columns, a third of whose values are missing."""
    table, names = readings(rows // 2, 12, missing=0.33), [f"x{n}" for n in range(1, 13)]

    def with_pandas(t):
        filled = t[names].fillna(0)
        return filled.assign(total=filled.sum(axis=1), high=(filled > 0.5).sum(axis=1))

    def with_polars(t):
        filled = t.lazy().select(pl.col(names).fill_null(0))
        return filled.with_columns(total=pl.sum_horizontal(names), high=pl.sum_horizontal(pl.all() > 0.5)).collect()

    program = """data out(drop=i); set t; array x{12}; high = 0;
        do i = 1 to 12; if x{i} = . then x{i} = 0; high = high + (x{i} > 0.5); end; total = sum(of x{*}); run;"""
    filled, high = ", ".join(f"coalesce({x}, 0) as {x}" for x in names), "+".join(f"({x} > 0.5)::int" for x in names)
    query = f"select *, {'+'.join(names)} as total, {high} as high from (select {filled} from t)"
    return Workload({"t": table}, program, with_pandas, with_polars, query=query)

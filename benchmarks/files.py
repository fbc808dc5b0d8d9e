"""Reading and writing delimited text and workbooks."""

import datetime
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import labels, sales
from benchmarks.harness import Workload, workload

INPUT = "input id customer region :$8. product :$6. quantity amount"
COLUMNS = ["id", "customer", "region", "product", "quantity", "amount"]
WRITTEN_ROWS, SHEET_ROWS = 1_000_000, 30_000  # at most, since pandas takes seconds to write so many


@cache
def folder():
    return tempfile.TemporaryDirectory(prefix="minisas-bench-")


def path(name):
    return str(Path(folder().name) / name)


def orders(rows):
    """`sales` with whole numbers as integers, which the peers write faster than floats."""
    whole = dict.fromkeys(("id", "customer", "quantity"), pl.Int64)
    return pl.from_arrow(sales(rows)).cast(whole).to_arrow()


def shipments(rows):
    """With dates, and with text that has to be quoted."""
    random = np.random.default_rng(2)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(1500)]
    streets = [f'{n} Main Street, "Block {n % 7}"' if n % 3 else f"{n} High Road" for n in range(500)]
    table = orders(rows).append_column("day", labels(random.integers(0, len(days), rows), days))
    return table.append_column("address", labels(random.integers(0, len(streets), rows), streets))


def saved(table, name):
    pl.from_arrow(table).write_csv(path(name))
    return path(name)


@workload
def import_csv(rows):
    file = saved(orders(rows), "orders.csv")
    program = f'proc import datafile="{file}" out=out dbms=csv replace; run;'
    return Workload({}, program, lambda: pd.read_csv(file), lambda: pl.read_csv(file), query=f"from '{file}'")


@workload
def import_csv_with_dates_and_quotes(rows):
    file = saved(shipments(rows), "shipments.csv")
    return Workload(
        {},
        f'proc import datafile="{file}" out=out dbms=csv replace; run;',
        lambda: pd.read_csv(file, parse_dates=["day"]),
        lambda: pl.read_csv(file, schema_overrides={"day": pl.Date}),
    )


@workload
def infile_and_input(rows):
    file = saved(orders(rows), "orders.csv")
    program = f'data out; infile "{file}" dsd firstobs=2 truncover; {INPUT}; run;'
    return Workload({}, program, lambda: pd.read_csv(file), lambda: pl.read_csv(file), query=f"from '{file}'")


def writing(table, program):
    """The first call of the pandas side, which is not timed, checks that both files hold the same."""
    checked = []

    def with_pandas(t):
        t.to_csv(path("pandas.csv"), index=False)
        if not checked:
            checked.append(
                pd.testing.assert_frame_equal(pd.read_csv(path("ours.csv")), pd.read_csv(path("pandas.csv")))
            )

    return Workload({"t": table}, program, with_pandas, lambda t: t.write_csv(path("polars.csv")))


@workload
def export_csv(rows):
    return writing(
        orders(min(rows, WRITTEN_ROWS)), f'proc export data=t outfile="{path("ours.csv")}" dbms=csv replace; run;'
    )


@workload
def export_csv_with_dates_and_quotes(rows):
    work = writing(
        shipments(min(rows, WRITTEN_ROWS)), f'proc export data=t outfile="{path("ours.csv")}" dbms=csv replace; run;'
    )
    work.setup = "data t; set t; format day yymmdd10.; run;"
    return work


@workload
def file_and_put(rows):
    return writing(
        orders(min(rows, WRITTEN_ROWS)),
        f"""data _null_; set t; file "{path("ours.csv")}" dsd;
            if _n_ = 1 then put "{",".join(COLUMNS)}"; put {" ".join(COLUMNS)}; run;""",
    )


@workload
def import_xlsx(rows):
    file = path("orders.xlsx")
    pl.from_arrow(orders(min(rows, SHEET_ROWS))).write_excel(file)
    return Workload(
        {},
        f'proc import datafile="{file}" out=out dbms=xlsx replace; run;',
        lambda: pd.read_excel(file, engine="calamine"),
        lambda: pl.read_excel(file),
    )


@workload
def export_xlsx(rows):
    def with_polars(t):
        t.write_excel(path("polars.xlsx"))

    return Workload(
        {"t": orders(min(rows, SHEET_ROWS))},
        f'proc export data=t outfile="{path("ours.xlsx")}" dbms=xlsx replace; run;',
        lambda t: t.to_excel(path("pandas.xlsx"), index=False, engine="xlsxwriter"),
        with_polars,
    )

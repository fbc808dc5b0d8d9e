"""Declaring benchmarks, and timing the sides of one next to each other."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import minisas
from benchmarks.memory import with_peak

WORKLOADS, SCENARIOS = {}, {}
NUMBERED = "(select *, row_number() over () as n from t)"  # for queries that depend on the order of the rows


@dataclass
class Workload:
    tables: dict[str, pa.Table]  # each peer gets them as keyword arguments
    program: str
    pandas: Callable | None  # None for row logic, which dataframes cannot express
    polars: Callable | None
    others: dict[str, Callable] = field(default_factory=dict)  # more peers, which get Arrow tables
    query: str = ""  # the same work for DuckDB, which reads the Arrow tables
    setup: str = ""  # SAS code that is not timed
    result: str = "out"  # the table that has to equal what the peers return, column by column in their order
    unordered: bool = False  # the peers may return the rows in any order


def workload(make):
    """`make(rows)` returns a Workload. Its module's name is its group."""
    WORKLOADS[f"{make.__module__.rpartition('.')[2]}: {make.__name__.rstrip('_').replace('_', ' ')}"] = make
    return make


def scenario(measure):
    """`measure()` yields pairs of a description and a measured figure with its unit."""
    SCENARIOS[f"{measure.__module__.rpartition('.')[2]}: {measure.__name__.replace('_', ' ')}"] = measure
    return measure


def best_times(sides, turns=3):
    """The best seconds of each side, which take turns so that a busy machine slows all alike."""
    best = dict.fromkeys(sides, float("inf"))
    for _ in range(turns):
        for name, side in sides.items():
            gc.collect()
            started = time.perf_counter()
            side()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def with_duckdb(query, tables):
    with duckdb.connect() as database:
        for name, table in tables.items():
            database.register(name, table)
        return database.sql(query).to_arrow_table()


def measure_workload(work, turns):
    """Each side's best seconds, and the peak memory of its first run."""
    frames = {name: table.to_pandas(date_as_object=False) for name, table in work.tables.items()}
    polars_frames = {name: pl.from_arrow(table) for name, table in work.tables.items()}
    peers = {"pandas": lambda: work.pandas(**frames), "polars": lambda: work.polars(**polars_frames)}
    peers = peers if work.pandas else {}
    peers |= {"DuckDB": lambda: with_duckdb(work.query, work.tables)} if work.query else {}
    peers |= {name: lambda peer=peer: peer(**work.tables) for name, peer in work.others.items()}
    with minisas.Session(memsize=12 << 30) as sas:
        for name, table in work.tables.items():
            sas[name] = table
        sas.run(work.setup)
        peaks = {"minisas": with_peak(lambda: sas.run(work.program))[1]}
        for name, peer in peers.items():
            expected, peaks[name] = with_peak(peer)
            if expected is not None:
                # Without ORDER BY, a query's rows come in any order.
                unordered = work.unordered or (name == "DuckDB" and "order by" not in work.query.rpartition(")")[2])
                check_same(sas[work.result], expected, unordered, name)
        return best_times({"minisas": lambda: sas.run(work.program), **peers}, turns), peaks


def _texts(column):
    column = column.astype("datetime64[us]") if pd.api.types.is_datetime64_any_dtype(column) else column
    return pl.from_pandas(column).cast(pl.String).fill_null("")


def _hashes(frame):
    columns = {
        name: column.astype(float).round(4).fillna(-1) if pd.api.types.is_numeric_dtype(column) else _texts(column)
        for name, column in frame.items()
    }
    return pl.DataFrame(columns).hash_rows().to_numpy()


def check_same(ours, theirs, unordered, peer):
    theirs = theirs if isinstance(theirs, pd.DataFrame) else theirs.to_pandas()
    theirs = theirs.rename(columns=str.lower)
    ours = ours.rename(columns=str.lower)[list(theirs.columns)]
    assert len(ours) == len(theirs), f"{peer} has {len(theirs)} rows, and minisas {len(ours)}"
    if unordered:
        # Any order will do that both share, and that of a hash is quick to make.
        ours, theirs = (frame.iloc[_hashes(frame).argsort()] for frame in (ours, theirs))
    for name in theirs.columns:
        if pd.api.types.is_numeric_dtype(theirs[name]):
            same = np.allclose(
                ours[name].astype(float), theirs[name].astype(float), rtol=1e-9, atol=1e-6, equal_nan=True
            )
        elif pd.api.types.is_datetime64_any_dtype(theirs[name]):
            same = np.array_equal(*(frame[name].to_numpy("datetime64[us]") for frame in (ours, theirs)), equal_nan=True)
        else:
            same = _texts(ours[name]).equals(_texts(theirs[name]))
        assert same, f"{peer} and minisas disagree on {name}"

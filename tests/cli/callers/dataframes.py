# Reads a table and copies it, with the library that its argument names. "make" writes the table.
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PATH = "orders.parquet"


def make():
    random = np.random.default_rng(1)
    pq.write_table(pa.table({f"v{i}": random.random(2_000_000) for i in range(10)}), PATH)


def pandas():
    import pandas  # noqa: F401
    table = pq.read_table(PATH)  # guilty in pandas
    frame = table.to_pandas()  # guilty in pandas
    return frame["v0"].sum()


def polars():
    import polars as pl
    pl.DataFrame({"a": range(1000)}).sum()
    frame = pl.read_parquet(PATH)  # guilty in polars
    ordered = frame.sort("v0")  # guilty in polars
    return ordered.head(5)


def duckdb():
    import duckdb
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("select 1").fetchall()
    db.execute("create table t as select * from read_parquet(?)", [PATH])  # guilty in duckdb
    db.execute("create table u as select * from t order by v0")  # guilty in duckdb
    return db.execute("select count(*) from u").fetchall()


pa.array(range(1000)).sum()  # The first use of Arrow's pool, which maps much of it.
globals()[sys.argv[1]]()

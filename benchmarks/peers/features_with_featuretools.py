"""Featuretools' features for each row of `moments`. Prints the seconds that they took."""

import sys
import time
import warnings

import featuretools as ft
import pandas as pd

warnings.simplefilter("ignore")
ledger, moments = (pd.read_parquet(path) for path in sys.argv[1:3])
for rows in (ledger, moments):
    rows["time"] = rows["time"].astype("datetime64[ns]")
texts = [name for name in ledger if ledger[name].dtype == object]

began = time.perf_counter()
entities = ft.EntitySet("history")
entities.add_dataframe(
    ledger,
    "ledger",
    index="row",
    make_index=True,
    time_index="time",
    logical_types=dict.fromkeys(texts, "Categorical"),
)
entities.normalize_dataframe("ledger", "customers", "id")
features, _ = ft.dfs(
    entityset=entities,
    target_dataframe_name="customers",
    cutoff_time=moments[["id", "time"]],
    include_cutoff_time=False,
    cutoff_time_in_index=True,
    agg_primitives=[
        *("count", "sum", "mean", "std", "max", "min", "num_unique"),
        *("time_since_last", "time_since_first", "avg_time_between", "trend"),
    ],
    trans_primitives=[],
)
print(time.perf_counter() - began)

features = features.loc[pd.MultiIndex.from_frame(moments[["id", "time"]])]
assert (features["COUNT(ledger)"] > 0).all()
features.select_dtypes("number").astype(float).reset_index(drop=True).to_parquet(sys.argv[3])

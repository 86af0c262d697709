"""getML FastProp's features for each row of `moments`. Prints the seconds that they took.

getML reports its use to its maker, so run this in a network namespace that has only loopback.
"""

import sys
import tempfile
import time

import getml
import pandas as pd

ledger, moments = (pd.read_parquet(path) for path in sys.argv[1:3])
texts = [name for name in ledger if ledger[name].dtype == object and name != "id"]
numbers = [name for name in ledger if name not in ("id", "time", *texts)]
# FastProp takes rows up to and with the moment itself.
moments["time"] -= pd.Timedelta(seconds=1)

with tempfile.TemporaryDirectory() as folder:
    getml.engine.launch(launch_browser=False, project_directory=folder, log=False)
    try:
        getml.engine.set_project("history")
        keys = {"join_key": ["id"], "time_stamp": ["time"]}
        population = getml.DataFrame.from_pandas(moments, "moments", keys | {"target": ["left"]})
        roles = keys | {"numerical": numbers, "categorical": texts}
        rows = getml.DataFrame.from_pandas(ledger, "ledger", roles)
        schema = getml.data.StarSchema(alias="moments", train=population)
        schema.join(rows, alias="ledger", on="id", time_stamps="time")
        learner = getml.feature_learning.FastProp(loss_function="CrossEntropyLoss", num_threads=2)
        pipeline = getml.Pipeline(data_model=schema.data_model, feature_learners=[learner])
        loaded = time.perf_counter()
        pipeline.fit(schema.train, check=False)
        features = pipeline.transform(schema.train)
        # Handing the tables to its engine is not counted against it.
        print(f"\n{time.perf_counter() - loaded}", flush=True)
    finally:
        getml.engine.shutdown()
pd.DataFrame(features).rename(columns=str).to_parquet(sys.argv[3])

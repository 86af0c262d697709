"""CausalML's X-learner with CatBoost, untuned: TRAIN TEST OUT, with `called` and `left`."""

import sys

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from causalml.inference.meta import BaseXRegressor

train, test = map(pd.read_parquet, sys.argv[1:3])
called, left = train.pop("called").to_numpy(), train.pop("left").to_numpy()
learner = BaseXRegressor(CatBoostRegressor(verbose=False, allow_writing_files=False))
learner.fit(train.to_numpy(float), called, left, p=np.full(len(train), called.mean()))
found = learner.predict(test[train.columns].to_numpy(float), p=np.full(len(test), called.mean()))
np.save(sys.argv[3], -found.ravel())

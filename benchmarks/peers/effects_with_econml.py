"""EconML's causal forest, untuned: TRAIN TEST OUT, with the columns `called` and `left`."""

import sys

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from econml.dml import CausalForestDML
from sklearn.dummy import DummyClassifier

train, test = map(pd.read_parquet, sys.argv[1:3])
called, left = train.pop("called").to_numpy(), train.pop("left").to_numpy()
forest = CausalForestDML(
    model_y=CatBoostRegressor(verbose=False, allow_writing_files=False),
    model_t=DummyClassifier(),
    discrete_treatment=True,
    random_state=0,
)
forest.fit(left, called, X=train.to_numpy(float))
np.save(sys.argv[3], -forest.effect(test[train.columns].to_numpy(float)).ravel())

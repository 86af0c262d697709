"""Scores a PostgreSQL table into another as most scripts do. Arguments: URL, table, table."""

import sys

import pandas as pd
import sqlalchemy

import churn

url, source, target = sys.argv[1:]
engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
customers = pd.read_sql(f"SELECT * FROM {source}", engine)
scores = churn.load(churn.demo_folder()).score(customers).to_pandas()
scores.to_sql(target, engine, if_exists="replace", index=False)

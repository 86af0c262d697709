"""Reads and writes files and frames: CSV, workbooks, Parquet, JSON and SAS."""

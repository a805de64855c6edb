"""Scoring logs offline, in one process or on a Dask cluster."""

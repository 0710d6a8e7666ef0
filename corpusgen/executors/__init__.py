"""Executors that map a function over items in this process, in worker processes or on a Dask cluster."""

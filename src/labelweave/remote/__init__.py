"""Run functions on the workers of a Dask cluster. Using them needs the extra ``dask``; importing this does not."""

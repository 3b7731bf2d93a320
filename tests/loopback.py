"""A Dask cluster that listens on the loopback interface only."""

import logging
import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest


@contextmanager
def loopback_client(workers=2):
    """A client that is not Dask's default one. Skips the test without the extra ``dask``."""
    distributed = pytest.importorskip("distributed")
    import dask

    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),  # or a slow restart would be given up
        patch.dict(os.environ),  # Dask leaves its workers' thread limits in this process
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client

import gc
import logging
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

# No S3 client may look for credentials anywhere but here, and none of the Hub's may go online.
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
)

# An idle worker wakes 150 times a second for the dashboard's measurements, which no test reads.
os.environ.update(
    DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED="False",
    DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL="500ms",
)

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["support.jobs", "support.model", "support.s3", "support.web"]

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=600)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no process is left to run them alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_commit_faults.py")


def pytest_collection_finish():
    """Spare the garbage collector the many objects of the imports, and run it less often."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def caplog(caplog):
    caplog.handler.setLevel(logging.NOTSET)  # a local cluster silences the handlers that it finds
    return caplog

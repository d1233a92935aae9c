"""Tests of each client. Mark one that drives a real client with `needs_clients`."""

import os

import pytest

needs_clients = pytest.mark.skipif(
    not os.environ.get("HARNESS_BIN"),
    reason="set HARNESS_BIN to a folder that holds the clients that .ci/run installs",
)

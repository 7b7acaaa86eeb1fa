import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from rulec.errors import MissingToolError
from rulec.runners.postgres import private_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_postgres():
    """One server for the whole run. The tests of the private server start their own."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        try:
            patch.setenv("RULEC_DATABASE", stack.enter_context(private_server()))
        except MissingToolError:
            patch.delenv("RULEC_DATABASE", raising=False)
        yield os.environ.get("RULEC_DATABASE")

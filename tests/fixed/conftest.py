import pytest

from tests.support import need_program


@pytest.fixture(autouse=True, scope="package")
def cross_compiler():
    """These tests hold headers to the simulated chip too. The golden cases do without it."""
    need_program("arm-none-eabi-gcc", "gcc-arm-none-eabi")

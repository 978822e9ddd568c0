import pytest

import tandem


@pytest.fixture(scope="session")
def shared():
    with tandem.Interpreter("cpu") as interpreter:
        yield interpreter


@pytest.fixture
def cuda(shared):
    shared.eval("%reset")
    return shared

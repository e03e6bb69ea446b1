import pytest

from tests.support.graph.server import MicrosoftCloud


@pytest.fixture
def cloud():
    with MicrosoftCloud() as cloud:
        yield cloud

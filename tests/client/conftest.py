import pytest

from reins import Client
from tests.support.servers import TOKEN


@pytest.fixture(scope="session")
def client(reins):
    with Client(reins.url, TOKEN) as client:
        yield client


@pytest.fixture(scope="session")
def agent(client, cartpole):
    return client.job(cartpole["id"]).agent

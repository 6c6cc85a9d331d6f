import pytest

from execution.webhooks import create_webhook


@pytest.fixture
def boss(member):
    return member("boss", "admin")


@pytest.fixture
def hook(namespace, boss, receiver):
    def make(path="/", **options):
        return create_webhook(namespace, receiver.url + path, by=boss, **options)

    return make

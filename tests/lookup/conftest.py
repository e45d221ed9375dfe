import pytest

from tests.support.lookup import Service


@pytest.fixture
def service(name_server):
    """Starts the look-up service. Its only name server is the test's own, with `records`."""
    started = []

    def service(records=None, **settings):
        defaults = {"allow_private": True, "dns": name_server(records or {}).address}
        started.append(Service(**defaults | settings))
        return started[-1]

    yield service
    for each in started:
        each.close()

"""Marks the tests that `./dev test` leaves to `./dev test all`.

A test is `extended` if it uses a service fixture, directly or through a parameter, or if it has the mark.
"""

import pytest

SERVICE_FIXTURES = {"spark", "spark_sql", "beeline", "running_cluster", "sshd", "browser", "installed"}
SERVICE_PARAMETERS = {"spark", "spark_sql", "beeline", "ssh"}


def uses_service(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    names = {value for value in parameters if isinstance(value, str)}
    return bool(SERVICE_FIXTURES.intersection(item.fixturenames) or SERVICE_PARAMETERS & names)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(uses_service, items):
        item.add_marker(pytest.mark.extended)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    """Catches a service that `uses_service` missed, because the test asks for it with `getfixturevalue`."""
    if fixturedef.argname in SERVICE_FIXTURES and request.config.option.markexpr == "not extended":
        pytest.fail(f"the fixture {fixturedef.argname} is not part of the quick tier; mark the test extended")

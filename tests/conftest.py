import io
import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

# No test may find a real account: boto3 gets dummy keys, no profile, and no metadata service.
for name in [name for name in os.environ if name.startswith(("AWS_", "TOWLINE_URL", "TOWLINE_TOKEN"))]:
    del os.environ[name]
os.environ |= {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "CDK_DISABLE_CLI_TELEMETRY": "true",
}
pytest.register_assert_rewrite("tests.support")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

SERVICES = ("dynamodb", "sqs", "s3", "secretsmanager")


@pytest.fixture(scope="session")
def ministack_clients():
    from towline_infra.local.emulator import bare_emulator

    with bare_emulator() as aws:
        yield {service: aws.client(service) for service in SERVICES}


@pytest.fixture(scope="module")
def moto_clients():
    import boto3
    from moto import mock_aws

    with mock_aws():
        yield {service: boto3.client(service) for service in SERVICES}


@pytest.fixture(params=["memory", "moto", "ministack"])
def clients(request):
    """Runs a test on both emulators, and on the backend in memory that the other tests use."""
    return None if request.param == "memory" else request.getfixturevalue(f"{request.param}_clients")


@pytest.fixture
def world():
    from tests.support.world import World

    return World()


@pytest.fixture
def counted():
    """The sum of a metric since the test began."""
    from towline.telemetry import metrics

    metrics.clear_metrics()
    return lambda name: sum(metrics.metric_set.get(name, {}).get("Value", []))


@pytest.fixture
def log_lines():
    from towline.telemetry import logger

    before = logger.registered_handler.setStream(stream := io.StringIO())
    yield lambda: stream.getvalue().splitlines()
    logger.registered_handler.setStream(before)


@pytest.fixture
def voyage(world, tmp_path):
    from tests.support.vessels import Voyage

    with closing(Voyage(world, tmp_path)) as voyage:
        yield voyage


@pytest.fixture
def ship(voyage):
    return voyage.ship


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import chromium

    with chromium() as browser:
        yield browser

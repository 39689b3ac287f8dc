import pytest

from tests.support.browser import watched_page
from tests.support.stack import local_stack


@pytest.fixture(scope="module")
def stack(browser, tmp_path_factory):
    with local_stack(tmp_path_factory.mktemp("console")) as stack:
        yield stack


@pytest.fixture
def page(browser, stack):
    with watched_page(browser, stack.url, locale="en-US") as page:
        yield page

import uuid
from contextlib import closing

import pytest
import sqlalchemy

from tests.support import databases
from towline.outbox.table import OutboxTable


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "mariadb"])
def server(request):
    if request.param == "sqlite":
        yield None
        return
    with getattr(databases, request.param)() as engine:
        yield engine


@pytest.fixture
def url(server, tmp_path):
    """Of a new database."""
    if server is None:
        return f"sqlite:///{tmp_path}/orders.db"
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {(name := f'orders_{uuid.uuid4().hex}')}")
    return server.url.set(database=name).render_as_string()


@pytest.fixture
def table(url):
    with closing(OutboxTable(url)) as table:
        table.create()
        yield table


@pytest.fixture
def engine(url, table):
    """The team's own connections."""
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": 60} if url.startswith("sqlite") else {})
    yield engine
    engine.dispose()

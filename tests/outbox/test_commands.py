"""What `towline outbox` says when something is wrong."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.stack import towline
from towline.outbox.table import OutboxTable

NO_STACK = {"TOWLINE_URL": "http://127.0.0.1:1", "TOWLINE_TOKEN": "unused"}


@pytest.mark.parametrize("url", ["postgres://me:s3cret@127.0.0.1:1/db", "mariadb://me:s3cret@127.0.0.1:1/db", "s3cret"])
def test_a_database_that_is_not_reached_is_named_without_its_password(url):
    said = towline("outbox", "init", "--database", url, code=3 if "/" in url else 1)
    assert ("s3cret" in said, "database" in said) == (False, True)


def test_a_relay_makes_no_database_and_says_how_to_make_the_table(tmp_path):
    said = towline("outbox", "relay", "--database", "sqlite:///slip.db", cwd=tmp_path, env=NO_STACK, code=1)
    assert ("towline outbox init" in said, list(tmp_path.iterdir())) == (True, [])


def test_bytes_that_are_no_text_do_not_stop_the_reading(tmp_path):
    with (
        closing(OutboxTable(f"sqlite:///{tmp_path}/a.db")) as table,
        closing(sqlite3.connect(tmp_path / "a.db")) as own,
    ):
        table.create()
        own.execute("INSERT INTO towline_outbox (message) VALUES (?)", ['{"a": "费"}'.encode("gbk")])
        own.commit()
        assert [row.message for row in table.rows(None, 1)] == ['{"a": "\\xb7\\xd1"}']

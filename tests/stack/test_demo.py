import httpx

from tests.support.demo import kept_demo
from tests.support.stack import towline


def test_the_demo_shows_each_result_and_leaves_nothing_behind(tmp_path):
    printed = towline("demo", cwd=tmp_path)
    for result in (
        "SUPERSEDED",
        "VOIDED",
        "FIN-EVT-001",
        "FIN-EVT-002",
        "RETRYING",
        "575.25",
        "fees-dead-letters: ALARM",
        "RECEIVED",
    ):
        assert result in printed
    assert list(tmp_path.iterdir()) == []


def test_the_kept_demo_has_a_month_to_explore(tmp_path):
    with kept_demo(tmp_path) as demo:
        assert "A demo is running" in towline("demo", "--keep", cwd=tmp_path, code=1)
        check = demo.api.get("/finance/v1/period/check", through="2100-01-01")
        assert (check["unbilled"]["count"] > 40, len(check["held"]), check["refused"]["count"] >= 2) == (True, 2, True)
        assert len(demo.api.get("/finance/v1/counterparties", tenantId="123")["items"]) >= 5
        statuses = [httpx.get(f"{url}/api/v1/status", trust_env=False).json()["data"] for url in demo.crews]
        assert [(each["name"], each["open"]) for each in statuses] == [("Аврора", 0), ("Северный ветер", 0)]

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

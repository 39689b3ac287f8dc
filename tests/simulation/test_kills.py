from tests.simulation import kills


def test_a_small_run_with_kills_ends_in_a_clean_reconciliation(tmp_path):
    result = kills.run(tmp_path, seed=2, fees=120, ships=2, seconds_between_kills=1)
    assert result["stack kills"] >= 1 and result["documents"] >= 20

"""What happens to a source once Finance has accepted it: the pool, bills, reversals and settlements."""

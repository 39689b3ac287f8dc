"""What happens to a source once it is accepted: the pool, bills, reversals and settlements."""

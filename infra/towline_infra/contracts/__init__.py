"""Generates `contracts/` and `events/` from the models and routes."""

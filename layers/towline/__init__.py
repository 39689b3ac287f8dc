"""Towline moves business facts across links that cannot be trusted, each exactly once."""

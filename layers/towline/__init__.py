"""Towline moves business facts across links that cannot be trusted, each exactly once."""

__version__ = "0.2.0"

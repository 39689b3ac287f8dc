"""Runs the synthesized template on this machine."""

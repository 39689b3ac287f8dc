"""Firstleg: fees, their outbox, and the relay that takes each event to Finance."""

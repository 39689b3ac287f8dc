"""Clients of the AWS services, with their retries. No business rule lives here."""

"""The web console: static files that are a client of the HTTP API."""

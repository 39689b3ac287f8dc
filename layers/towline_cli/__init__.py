"""The command line: a client of the HTTP API and of the ship."""

"""`towline ship serve`: the background sync, the local HTTP API and the page for the crew."""

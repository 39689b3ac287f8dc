"""The vessel exchange: its protocol and documents, and its two ends, `ship` and `shore`."""

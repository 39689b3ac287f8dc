"""What every owner of a table keeps for the people on call: cases, an audit, and a list of waiting work."""

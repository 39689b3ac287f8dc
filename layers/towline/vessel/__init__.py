"""The vessel exchange. These modules are the protocol, without I/O; `ship` and `shore` are its two ends."""

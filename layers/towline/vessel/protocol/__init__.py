"""What ship and shore send each other. Nothing here does I/O."""

"""Finance: the inbox, and the immutable sources."""

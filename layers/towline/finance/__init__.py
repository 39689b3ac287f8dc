"""Finance: the inbox, the immutable sources, and billing."""

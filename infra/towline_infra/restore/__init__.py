"""Puts one of a stack's tables back to an earlier state, with the user's own AWS credentials."""

"""Background work: one runner, for which each subject supplies a handler."""

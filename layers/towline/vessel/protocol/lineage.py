"""Which revision of a document stands. Revisions say what they replace; clocks and numbers decide nothing."""

from collections.abc import Sequence

from towline.model import Model

MAX_REPLACED_KEPT = 5000
"""A revision that arrives later than this shows as a conflict, so it still replaces nothing in silence."""


class Lineage(Model):
    heads: tuple[str, ...] = ()
    """The revisions that nothing replaces. The first is the one shown; more than one is a conflict."""
    replaced: tuple[str, ...] = ()
    """Revisions that were replaced before they arrived."""

    @property
    def in_conflict(self) -> bool:
        return len(self.heads) > 1

    def with_revision(self, revision_id: str, replaces: Sequence[str]) -> Lineage:
        """Takes in a revision that has not been seen before. What was shown stays shown, unless this replaces it."""
        gone = set(replaces)
        heads = [head for head in self.heads if head not in gone]
        if revision_id in self.heads:
            return self
        if revision_id not in self.replaced:
            heads.insert(0 if self.heads and self.heads[0] in gone else len(heads), revision_id)
        early = (each for each in replaces if each not in self.heads)
        replaced = [each for each in dict.fromkeys((*self.replaced, *early)) if each != revision_id]
        return Lineage(heads=tuple(heads or [revision_id]), replaced=tuple(replaced[-MAX_REPLACED_KEPT:]))

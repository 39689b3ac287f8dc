"""An outbox table in a team's own database. `add` needs none of Towline's extras, and the rest needs `sql`."""

from towline.outbox.writing import add

__all__ = ["add"]

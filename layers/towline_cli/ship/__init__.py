"""The ship's commands. They load no AWS package, and only `sync` and `serve` touch the network."""

from towline_cli.ship import database, documents, link, mail, serve
from towline_cli.ship.group import ship

__all__ = ["database", "documents", "link", "mail", "serve", "ship"]  # each module adds its commands to the group

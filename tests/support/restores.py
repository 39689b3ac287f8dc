"""Restoring a table behind the product's back, and what a person does afterwards."""

from contextlib import contextmanager

from towline_cli.operations import reconciled


@contextmanager
def lost_to_a_restore(world, *tables, journaled=True):
    """What happens inside is delivered, and then undone in these tables."""
    world.run()
    world.sweep()
    backups = {table: dict(world.stored(table).items) for table in tables}
    yield
    world.run()
    if journaled:
        world.sweep()
    world.clock.skip(300)
    for table, items in backups.items():
        world.stored(table).restore(items)


def repair(world, outbox=None):
    """Gives the kinds of difference that are left."""
    found = reconciled(world.api, True, outbox)
    world.run()
    return sorted(each["kind"] for each in found["differences"] if not each["mended"])


def confirm(world):
    for case in world.cases():
        if case["kind"] == "TABLE_RESTORED":
            world.api.post(f"/ops/v1/cases/{case['caseId']}/dismiss", {"reason": "Nothing happened in the last minute"})

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from hypothesis import given
from hypothesis import strategies as st

from tests.support.memory_aws import aws_error, cancelled
from tests.support.wires import WRITES
from tests.support.world import World
from towline.errors import Unavailable
from towline.model import Record
from towline.store.records import DamagedItem, IndexKey, Key, from_item, joined, key_of, stored_as, to_item
from towline.store.table import KeyRange
from towline.store.unit_of_work import TransactionTooLarge


class Counter(Record):
    name: str
    value: int = 0
    note: str = ""


stored_as(
    Counter,
    "counter",
    lambda it: Key("counters", it.name),
    lambda it: IndexKey("odd" if it.value % 2 else "even", it.name),
)


@pytest.fixture
def world(clients):
    return World(clients=clients)


@pytest.fixture
def table(world):
    return world.tables["finance"]


def bump(table, *names):
    def change(work):
        for name in names:
            counter = work.get(Counter, Key("counters", name)) or Counter(name=name)
            work.put(counter.but(value=counter.value + 1))

    table.change(change)


def values(table):
    return {counter.name: counter.value for counter in table.partition(Counter, "counters")}


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
@pytest.mark.parametrize("existing", [0, 1])
def test_a_write_between_read_and_commit_is_never_overwritten(world, table, names, existing):
    for _ in range(existing):
        bump(table, "a")
    world.tap.meanwhile(WRITES, lambda: bump(table, "a"))
    bump(table, *names)
    assert values(table) == dict.fromkeys(names, 1) | {"a": existing + 2}


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_a_write_whose_reply_is_lost_is_not_applied_twice(world, table, names):
    world.tap.fail(WRITES, ReadTimeoutError(endpoint_url="loopback"), after=True)
    bump(table, *names)
    assert values(table) == dict.fromkeys(names, 1)


def test_a_guarded_record_that_changes_makes_the_change_run_again(world, table):
    bump(table, "limit")

    def copy(work):
        work.guard(Key("counters", "limit"))
        work.put(Counter(name="copy", value=work.get(Counter, Key("counters", "limit")).value))

    world.tap.meanwhile(WRITES, lambda: bump(table, "limit"))
    table.change(copy)
    assert values(table) == {"limit": 2, "copy": 2}


def test_a_stale_hint_costs_a_read_and_loses_nothing(table):
    bump(table, "a")
    stale = table.get(Counter, Key("counters", "a"))
    bump(table, "a")
    table.change(lambda work: work.put((c := work.get(Counter, key_of(stale))).but(value=c.value + 1)), hints=[stale])
    assert values(table) == {"a": 3}


@pytest.mark.parametrize(
    "error",
    [
        cancelled("None", "TransactionConflict"),
        cancelled("ThrottlingError", "None"),
        aws_error("TransactionConflictException"),
        aws_error("ProvisionedThroughputExceededException"),
        aws_error("InternalServerError", 500),
    ],
)
def test_a_transient_fault_is_retried(world, table, error):
    world.tap.fail(WRITES, error)
    bump(table, "a", "b")
    assert values(table) == {"a": 1, "b": 1}


def test_a_lasting_throttle_is_unavailable_and_a_denial_is_not_disguised_as_one(world, table):
    world.tap.fail(WRITES, aws_error("AccessDeniedException"))
    with pytest.raises(ClientError):
        bump(table, "a")
    for _ in range(30):
        world.tap.fail(WRITES, aws_error("ThrottlingException"))
    with pytest.raises(Unavailable):
        bump(table, "a")
    assert values(table) == {}


def test_unprocessed_keys_are_read_again(world, table):
    bump(table, "a", "b", "c")

    def only_the_first(proceed, request):
        [(name, asked)] = request["RequestItems"].items()
        reply = proceed(RequestItems={name: asked | {"Keys": asked["Keys"][:1]}})
        return reply | {"UnprocessedKeys": {name: {"Keys": asked["Keys"][1:]}}}

    world.tap.once("batch_get_item", only_the_first)
    assert len(table.items(Key("counters", name) for name in "abc")) == 3


def test_an_empty_page_that_continues_is_followed(world, table):
    bump(table, "a", "b", "c", "d", "e")
    world.tap.once("query", lambda proceed, request: proceed(**request) | {"Items": []})
    assert [counter.name for counter in table.partition(Counter, "counters", KeyRange(fetch=1))] == ["d", "e"]


def test_index_partitions_merge_in_order_and_resume_in_either_direction(table):
    names = ["a", "b", "c", "d", "e", "я", "海", "😀"]
    bump(table, *names)
    bump(table, "b", "d", "海")

    def listed(**key_range):
        return [counter.name for counter in table.index(Counter, ["odd", "even"], KeyRange(fetch=1, **key_range))]

    assert listed() == names
    assert listed(after="d") == names[4:]
    assert listed(after="d", backwards=True) == ["c", "b", "a"]
    assert listed(low="b", high="c", after="z") == []


def test_more_than_one_transaction_holds_is_split_or_refused_whole(table):
    names = [f"{number:03}" for number in range(101)]
    with pytest.raises(TransactionTooLarge):
        bump(table, *names)
    assert values(table) == {}
    assert len(table.change_each(lambda work, some: [work.put(Counter(name=name)) for name in some], names)) == 101
    assert len(table.items(Key("counters", name) for name in names)) == 101


def test_a_large_record_comes_back_whole(table):
    counter = table.change(lambda work: work.put(Counter(name="a", note="海运费 " * 50_000)))
    assert table.get(Counter, key_of(counter)) == counter


def test_an_item_of_a_later_format_is_refused_by_name():
    with pytest.raises(DamagedItem, match="format 2"):
        from_item(Counter, to_item(Counter(name="a", etag="s")) | {"v": {"N": "2"}})


@given(st.lists(st.text("#\\+a", max_size=4), min_size=4, max_size=4))
def test_ids_that_hold_the_separator_never_collide(parts):
    assert (joined(*parts[:2]) == joined(*parts[2:])) == (parts[:2] == parts[2:])
    assert Key(joined("kind", parts[0])).subject == parts[0]


def test_a_transaction_is_sent_again_under_the_same_token(world, table):
    tokens = []

    def lose_the_reply(proceed, request):
        tokens.append(request["ClientRequestToken"])
        raise ReadTimeoutError(endpoint_url="loopback")

    for _ in range(2):
        world.tap.once(WRITES, lose_the_reply)
    bump(table, "a", "b")
    assert tokens[0] == tokens[1]

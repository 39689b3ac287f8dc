"""Runs `towline restore` in this process, on a local stack, with a hand on each of its calls to AWS."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, partial
from unittest.mock import patch

from botocore.exceptions import ClientError
from click.testing import CliRunner

from towline.clock import Clock
from towline_cli.main import towline
from towline_infra.deployed import Deployed
from towline_infra.restore.switches import Switches


class Killed(BaseException):
    """Nothing catches it, and no call to AWS follows it."""


@cache
def client_of(stack, service):
    return stack.aws(service)


def denied(*_):
    raise ClientError({"Error": {"Code": "AccessDeniedException", "Message": "Not allowed"}}, "ThisCall")


def interrupted(*_):
    raise KeyboardInterrupt


class Hurried(Clock):
    def __init__(self, calls):
        self._calls = calls

    def sleep(self, seconds):
        self._calls.append(("clock", "Sleep", {"seconds": seconds}))


@dataclass
class Operator:
    """`hooks` stand in for an operation, and get a function that makes the call, and its request. With `on_aws` the
    command takes the stack for a deployed one, and its waits are only noted."""

    stack: object
    hooks: dict = field(default_factory=dict)
    on_aws: bool = False
    calls: list = field(default_factory=list)
    dead: bool = False

    def deployed(self):
        if not self.on_aws:
            return Deployed("towline-local", cache(self._client), self.stack.url)
        stack = Deployed("towline-local", cache(self._client), clock=Hurried(self.calls))
        stack.outputs["ApiUrl"] = self.stack.url
        return stack

    def _client(self, service):
        shared = client_of(self.stack, service)  # slow to make, and `copy.copy` fails on it
        client = object.__new__(type(shared))
        vars(client).update(vars(shared))
        client._make_api_call = partial(self._call, service, client._make_api_call)
        return client

    def _call(self, service, send, operation, request):
        if self.dead:
            raise Killed
        self.calls.append((service, operation, request))
        return self.hooks.get(operation, lambda call, _: call())(partial(send, operation, request), request)

    def at(self, operation, number, action):
        """Runs `action` in place of one call of the operation."""
        seen = Counter()

        def hook(call, request):
            seen[operation] += 1
            return action(call, request) if seen[operation] == number else call()

        self.hooks[operation] = hook
        return self

    def die(self, call, _):
        call()
        self.dead = True
        raise Killed

    def restore(self, *arguments, code=0, stdin=None):
        with patch("towline_cli.restore.find_stack", return_value=(self.deployed(), "")), patch.dict(os.environ):
            done = CliRunner().invoke(towline, ["restore", *arguments], input=stdin, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    def finish(self, *arguments):
        """A restore that leaves nothing but the case that every restore opens."""
        done = self.restore(*arguments, "--json", code=1)
        assert done.get("restored"), done
        assert {each["kind"] for each in done["differences"]} <= {"RESTORED"}, done
        assert {each["kind"] for each in done["causes"]} == {"TABLE_RESTORED"}, done
        return done


def limits(stack):
    """Empty while nothing is paused."""
    return Switches(Operator(stack).deployed()).limits()

"""A stack that exists, as someone with AWS credentials sees it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Self

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from towline import exact_json
from towline.aws.clients import sorting_faults
from towline.budgets import WORKER_SECONDS
from towline.clock import Clock
from towline.errors import TowlineError, Unavailable
from towline.store.table import Table
from towline_infra.environments import Environment

AWS_WAIT_SECONDS = 10
POLL_SECONDS = 2
NEVER_FINISHED = ("DELETE_COMPLETE", "REVIEW_IN_PROGRESS", "CREATE_FAILED", "ROLLBACK_COMPLETE", "ROLLBACK_FAILED")


def client_options(service: str) -> dict[str, Any]:
    """For botocore's `Config`. Lambda may answer only when a worker has ended."""
    read_seconds = AWS_WAIT_SECONDS + (WORKER_SECONDS if service == "lambda" else 0)
    return {"connect_timeout": AWS_WAIT_SECONDS, "read_timeout": read_seconds, "retries": {"mode": "standard"}}


@contextmanager
def explaining_faults(what: str, advice: str) -> Iterator[None]:
    """Turns boto3's errors into Towline's. `advice` is for those that trying again will not cure."""
    try:
        with sorting_faults():
            yield
    except (BotoCoreError, ClientError) as error:
        raise TowlineError(f"Could not {what}: {str(error).rstrip('.')}. {advice}") from None


@dataclass
class Deployed:
    name: str
    client: Callable[[str], Any]
    local_url: str | None = None
    """The API of a local stack. Its outputs name an address on AWS."""
    clock: Clock = field(default_factory=Clock)

    @classmethod
    def on_aws(cls, env: str, profile: str | None, region: str | None) -> Self:
        """The cdk and aws commands read AWS_REGION, and boto3 by itself does not."""
        session = cache(lambda: boto3.Session(profile_name=profile, region_name=region or os.environ.get("AWS_REGION")))
        client = cache(lambda service: session().client(service, config=Config(**client_options(service))))
        return cls(Environment(name=env).stack_name, client)

    @cached_property
    def account(self) -> str:
        with explaining_faults("use your AWS credentials", "Check AWS_PROFILE and AWS_REGION, or run `aws login`."):
            return str(self.client("sts").get_caller_identity()["Account"])

    @cached_property
    def description(self) -> dict[str, Any]:
        """Empty if there is no such stack."""
        with self._looking_up():
            try:
                return dict(self.client("cloudformation").describe_stacks(StackName=self.name)["Stacks"][0])
            except ClientError as error:
                if "does not exist" not in str(error):
                    raise
                return {}

    @property
    def exists(self) -> bool:
        """It has once been deployed to the end."""
        return self.description.get("StackStatus", "DELETE_COMPLETE") not in NEVER_FINISHED

    @cached_property
    def outputs(self) -> dict[str, str]:
        if not (found := self.description):
            raise TowlineError(f"The stack {self.name} does not exist here. Check --env, --profile and --region.")
        outputs = {output["OutputKey"]: output["OutputValue"] for output in found.get("Outputs", [])}
        if not {"ApiUrl", "ConsoleUrl", "AdminSecretArn"} <= outputs.keys():
            status = found["StackStatus"]
            raise TowlineError(f"The stack {self.name} is {status}, without Towline's outputs. Deploy it.")
        return outputs

    @property
    def url(self) -> str:
        return self.local_url or self.outputs["ApiUrl"]

    @property
    def region(self) -> str:
        return str(self.client("cloudformation").meta.region_name)

    def admin_token(self) -> str:
        """It is in no table, so no restore changes it."""
        with self._looking_up():
            secret = self.client("secretsmanager").get_secret_value(SecretId=self.outputs["AdminSecretArn"])
        return str(exact_json.loads(secret["SecretString"].encode(), "The admin secret")["token"])

    def resources(self, kind: str) -> dict[str, str]:
        """The physical ID of each resource of this kind, by its logical ID."""
        return {
            each["LogicalResourceId"]: each["PhysicalResourceId"]
            for each in self._resources
            if each["ResourceType"] == f"AWS::{kind}" and "PhysicalResourceId" in each
        }

    def resource(self, kind: str, logical_id: str) -> str:
        if (found := self.resources(kind).get(logical_id)) is None:
            raise TowlineError(
                f"The stack {self.name} has no {logical_id}. Check its `parts`, and deploy this version."
            )
        return found

    def table(self, name: str) -> Table:
        """By its short name, such as `finance`."""
        return Table(self.client("dynamodb"), self.resource("DynamoDB::Table", f"{name.title()}Table"), self.clock)

    def wait_for(self, what: str, happened: Callable[[], bool], seconds: float) -> None:
        deadline = self.clock.after(seconds)
        while not happened():
            if self.clock.now() > deadline:
                raise Unavailable(f"Waited {seconds / 60:g} minutes for {what}. Try again.")
            self.clock.sleep(POLL_SECONDS)

    @cached_property
    def _resources(self) -> list[dict[str, Any]]:
        with self._looking_up():
            pages = self.client("cloudformation").get_paginator("list_stack_resources").paginate(StackName=self.name)
            return [each for page in pages for each in page["StackResourceSummaries"]]

    @contextmanager
    def _looking_up(self) -> Iterator[None]:
        with explaining_faults(f"read the stack {self.name}", "Check --env, --profile and --region."):
            yield

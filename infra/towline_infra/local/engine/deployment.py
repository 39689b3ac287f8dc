"""Deploys the template into ministack, afresh at every start."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from ministack.services import cloudformation, lambda_svc
from ministack.services.cloudformation import handlers, helpers, provisioners

from towline.errors import TowlineError
from towline_infra.environments import LOCAL

POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Resource:
    logical_id: str
    physical_id: str
    kind: str
    properties: dict[str, Any]  # with every reference resolved
    arn: str


@dataclass(frozen=True)
class Deployment:
    resources: list[Resource]
    outputs: dict[str, str]

    def of_kind(self, kind: str) -> list[Resource]:
        return [resource for resource in self.resources if resource.kind == f"AWS::{kind}"]


def _create_secret(*definition: Any) -> tuple[str, dict[str, str]]:
    """A secret's `Ref` is its ARN. ministack gives its name, which no policy would match."""
    _, attributes = provisioners._sm_secret_create(*definition)
    return attributes["Arn"], attributes


async def deploy(template: dict[str, Any], parameters: dict[str, str]) -> Deployment:
    lambda_svc._ensure_poller = lambda: None  # `sources` polls instead
    helpers.TEMPLATE_BODY_MAX_BYTES = helpers.TEMPLATE_URL_MAX_BYTES  # CDK sends a large template through S3
    provisioners._RESOURCE_HANDLERS["AWS::SecretsManager::Secret"]["create"] = _create_secret
    request = {
        "StackName": LOCAL.stack_name,
        "TemplateBody": json.dumps(template),
        "Capabilities.member.1": "CAPABILITY_NAMED_IAM",
        "DisableRollback": "true",
    }
    for number, (name, value) in enumerate(parameters.items(), 1):
        request[f"Parameters.member.{number}.ParameterKey"] = name
        request[f"Parameters.member.{number}.ParameterValue"] = value
    status, _, body = handlers._create_stack({name: [value] for name, value in request.items()})
    if status != 200:
        raise TowlineError(f"The emulator refused the template: {body.decode()}")
    stack = cloudformation._stacks[LOCAL.stack_name]
    while stack["StackStatus"].endswith("IN_PROGRESS"):
        await asyncio.sleep(POLL_SECONDS)
    if stack["StackStatus"] != "CREATE_COMPLETE":
        raise TowlineError(f"The emulator could not deploy the template: {stack['StackStatusReason']}")
    resources = [
        Resource(
            name,
            made["PhysicalResourceId"],
            made["ResourceType"],
            made["Properties"],
            made["Attributes"].get("Arn", ""),
        )
        for name, made in stack["_resources"].items()
    ]
    return Deployment(resources, {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]})

"""What would spoil a deploy, and what a deploy leaves to be done. Each failure says what to type."""

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import httpx

from towline.budgets import Timeouts
from towline.errors import NotApplicable, Refused, Unavailable
from towline.outbound import call
from towline_infra.deployed import Deployed, explaining_faults
from towline_infra.environments import Environment
from towline_infra.version import installed_version

LEAST_CONCURRENCY = 100
"""The queues and sweeps alone can run about 25 functions at once."""
CONCURRENCY_QUOTA = "L-B99A9384"
LEAST_BOOTSTRAP_VERSION = 6
TIMEOUTS = Timeouts(connect_seconds=10, read_seconds=30, total_seconds=40)
_TRUST = {
    "Version": "2012-10-17",
    "Statement": [
        {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "apigateway.amazonaws.com"}}
    ],
}


class Doctor:
    def __init__(self, stack: Deployed, environment: Environment) -> None:
        self._stack, self._environment = stack, environment
        self._deploy = f"cdk deploy -c env={environment.name}"

    def checks(self) -> list[tuple[str, Callable[[], str], str | None]]:
        """Each with its name, and the check that must have passed before it."""
        listed = (
            ("credentials", self._credentials, None),
            ("bootstrap", self._bootstrap, "credentials"),
            ("concurrency", self._concurrency, "credentials"),
            ("log role", self._log_role, "credentials"),
            ("certificate", self._certificate, "credentials"),
            ("stack", self._state, "credentials"),
            ("alarm recipient", self._recipient, "credentials"),
            ("parts", self._parts, "stack"),
            ("protection", self._protection, "stack"),
            ("version", self._version, "stack"),
            ("API", self._api, "stack"),
            ("domain", self._domain, "stack"),
        )
        return [(name, partial(_explained, name, check), needs) for name, check, needs in listed]

    @cached_property
    def _partition(self) -> str:
        return str(self._stack.client("sts").meta.partition)

    def _credentials(self) -> str:
        return f"Account {self._stack.account}, in {self._stack.region}"

    def _bootstrap(self) -> str:
        outputs = Deployed("CDKToolkit", self._stack.client).description.get("Outputs", [])
        version = next((int(each["OutputValue"]) for each in outputs if each["OutputKey"] == "BootstrapVersion"), 0)
        if version < LEAST_BOOTSTRAP_VERSION:
            raise Refused(f"CDK is not set up in this region. Type: cdk bootstrap -c env={self._environment.name}")
        return f"Version {version}"

    def _concurrency(self) -> str:
        limit = self._stack.client("lambda").get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]
        if limit < LEAST_CONCURRENCY:
            raise Refused(
                f"The account runs only {limit} functions at once, so requests will be refused under load. Type: "
                "aws service-quotas request-service-quota-increase --service-code lambda "
                f"--quota-code {CONCURRENCY_QUOTA} --desired-value 1000"
            )
        return f"{limit:,} functions at once"

    def _log_role(self) -> str:
        if not self._environment.api_access_logs:
            raise NotApplicable("This environment keeps no access logs.")
        if role := self._stack.client("apigateway").get_account().get("cloudwatchRoleArn"):
            return str(role)
        iam = f"arn:{self._partition}:iam:"
        raise Refused(
            "API Gateway has no role to write access logs with, so the deploy would fail. Type: "
            f"aws iam create-role --role-name api-gateway-logs --assume-role-policy-document '{json.dumps(_TRUST)}'; "
            "aws iam attach-role-policy --role-name api-gateway-logs "
            f"--policy-arn {iam}:aws:policy/service-role/AmazonAPIGatewayPushToCloudWatchLogs; sleep 15; "
            "aws apigateway update-account --patch-operations "
            f"op=replace,path=/cloudwatchRoleArn,value={iam}:{self._stack.account}:role/api-gateway-logs"
        )

    def _certificate(self) -> str:
        if (domain := self._environment.domain) is None:
            raise NotApplicable("This environment has no domain.")
        if domain.certificate_arn.split(":")[3:5] != [self._stack.region, self._stack.account]:
            raise Refused(
                "domain.certificate_arn must be in the stack's own account and region. For one that is, type: "
                f"aws acm request-certificate --domain-name {domain.name} --validation-method DNS"
            )
        return "It is in this account and region"

    def _state(self) -> str:
        status, name = self._stack.description.get("StackStatus"), self._stack.name
        if status is None:
            raise NotApplicable(f"It is not deployed yet. Once no check fails, type: {self._deploy}")
        if status.endswith("IN_PROGRESS"):
            raise Unavailable(f"It is {status}. Run this again when that has ended.")
        if "ROLLBACK" in status or "FAILED" in status:
            raise Refused(
                f"It is {status}, so the last deploy failed. For the cause, type: "
                f"aws cloudformation describe-stack-events --stack-name {name}. Mend that, and type: {self._deploy}"
            )
        return str(status)

    def _recipient(self) -> str:
        add = f"Add an address to alarm_emails in cdk.json, and then type: {self._deploy}"
        if not self._stack.exists:
            if not self._environment.alarm_emails:
                raise Refused(f"Nobody would hear an alarm. {add}")
            raise NotApplicable("After the deploy, each address gets a mail that asks it to confirm.")
        (topic,) = self._stack.resources("SNS::Topic").values()
        pages = self._stack.client("sns").get_paginator("list_subscriptions_by_topic").paginate(TopicArn=topic)
        everyone: list[dict[str, Any]] = [each for page in pages for each in page["Subscriptions"]]
        if confirmed := [each["Endpoint"] for each in everyone if each["SubscriptionArn"].startswith("arn:")]:
            return f"Confirmed: {', '.join(confirmed)}"
        if not (waiting := [each["Endpoint"] for each in everyone] or self._environment.alarm_emails):
            raise Refused(f"Nobody hears an alarm. {add}")
        raise Refused(
            f"Nobody hears an alarm until {waiting[0]} follows the link in the mail from AWS. To send that again, "
            f"type: aws sns subscribe --topic-arn {topic} --protocol email --notification-endpoint {waiting[0]}"
        )

    def _parts(self) -> str:
        deployed = self._stack.outputs.get("Parts", "fees,vessels").split(",")
        if dropped := [part for part in deployed if part not in self._environment.parts]:
            fate = "leave its tables outside the stack" if self._environment.keep_data else "delete its data"
            raise Refused(
                f'The next deploy would remove "{dropped[0]}" and {fate}. To keep it, add it to parts in cdk.json.'
            )
        return ", ".join(deployed)

    def _protection(self) -> str:
        if not self._environment.keep_data:
            raise NotApplicable("This environment keeps no data.")
        if not self._stack.description.get("EnableTerminationProtection"):
            raise Refused(f"A first deploy leaves the stack and its tables open to deletion. Type: {self._deploy}")
        return "The stack is protected from deletion"

    def _version(self) -> str:
        deployed, here = self._stack.outputs.get("Version", "0.1.0"), installed_version()
        if deployed != here:
            raise Refused(f"The stack runs {deployed}, and the code here is {here}. To deploy it, type: {self._deploy}")
        return deployed

    def _api(self) -> str:
        china = " In China, API Gateway answers only once the account has an ICP licence: see docs/deploy.md."
        advice = (
            f"For the functions' logs, type: aws logs describe-log-groups --log-group-name-prefix {self._stack.name}"
        )
        return _answers(self._stack.url, advice + (china if self._partition == "aws-cn" else ""))

    def _domain(self) -> str:
        if (url := self._stack.outputs.get("DomainUrl")) is None:
            raise NotApplicable("It has none, so ships call the generated address, which ends with the stack.")
        return _answers(url, f"In your DNS, make its name a CNAME of {self._stack.outputs['DomainTarget']}")


def _explained(name: str, check: Callable[[], str]) -> str:
    with explaining_faults(f"check the {name}", "Use an administrator's credentials."):
        return check()


def _answers(url: str, advice: str) -> str:
    try:
        with httpx.Client(trust_env=url.startswith("https:")) as client:
            answer = call(client, "GET", f"{url}/health", {}, TIMEOUTS)
    except Unavailable as error:
        raise Unavailable(f"{url} was not reached: {error}. {advice}") from None
    if (answer.json_object() or {}).get("code") != "200":
        raise Refused(f"{url} answers HTTP {answer.status}, and not as a sound stack does. {advice}")
    return url

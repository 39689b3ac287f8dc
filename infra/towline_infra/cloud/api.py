"""The one REST API."""

import json

from aws_cdk import Aws, CfnOutput, Stack
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_certificatemanager as certificates
from constructs import Construct

from towline.errors import Invalid, NoSuchResource, TooLarge, TowlineError, Unavailable
from towline_infra.cloud.blocks.alarms import PERIOD
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site, pin_logical_id, waive
from towline_infra.environments import Domain

# The gateway's own errors, as the error whose code and status they are answered with.
_GATEWAY_ERRORS: dict[str, type[TowlineError]] = {
    "MISSING_AUTHENTICATION_TOKEN": NoSuchResource,  # the gateway's name for "no such route"
    "REQUEST_TOO_LARGE": TooLarge,
    "THROTTLED": Unavailable,
    "DEFAULT_4XX": Invalid,
    "DEFAULT_5XX": Unavailable,
}
_ACCESS_LOG = {
    "requestId": "$context.requestId",
    "time": "$context.requestTime",
    "ip": "$context.identity.sourceIp",
    "method": "$context.httpMethod",
    "path": "$context.path",
    "status": "$context.status",
    "milliseconds": "$context.responseLatency",
    "gatewayError": "$context.error.responseType",
    "lambdaStatus": "$context.integration.integrationStatus",
    "lambdaRequestId": "$context.integration.requestId",
}
BURST_SECONDS = 2
_WAIVED = {
    "APIG2": "Each function validates its input, because the contract prescribes the code of each refusal.",
    "APIG3": "A web ACL is the account owner's choice: managed rules would refuse large and binary bodies.",
    "APIG4": "The functions check tokens and ships' signatures themselves, to refuse as the contract prescribes.",
    "APIG6": "Execution logs add little to a proxy integration, whose functions keep their own logs.",
    "COG4": "Callers are services and ships with Towline's own tokens and keys; there is no user pool.",
}


class Api(Construct):
    def __init__(self, scope: Construct, site: Site) -> None:
        super().__init__(scope, "Api")
        stage = site.environment.name
        self._api = apigateway.RestApi(
            self,
            "RestApi",
            rest_api_name=site.environment.stack_name,
            binary_media_types=["*/*"],
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            deploy_options=self._stage_options(site),
            cloud_watch_role=False,  # one for the whole account, which environments would then share
        )
        pin_logical_id(self._api)
        self._api.node.try_remove_child("Endpoint")
        # Not the stage's own URL: the stage depends on the functions, and some of them need this address.
        self.url = f"https://{self._api.rest_api_id}.execute-api.{Aws.REGION}.{Aws.URL_SUFFIX}/{stage}"
        CfnOutput(Stack.of(self), "ApiUrl", value=self.url)
        public_url = self._on_domain(site.environment.domain) if site.environment.domain else self.url
        CfnOutput(Stack.of(self), "ConsoleUrl", value=f"{public_url}/console")
        self.stage, self._is_traced = self._api.deployment_stage, site.environment.tracing
        self.requests = self._api.metric_count(period=PERIOD)
        self.faults = self._api.metric_server_error(period=PERIOD)
        for rule, reason in _WAIVED.items():
            waive(self, rule, reason)
        for kind, error in _GATEWAY_ERRORS.items():
            self._answer(kind, error)

    def route(self, function: Function, *prefixes: str) -> None:
        """Sends every request below these paths to the function."""
        for prefix in prefixes:
            self._api.root.resource_for_path(f"{prefix}/{{proxy+}}").add_method("ANY", self._integration(function))

    def route_exactly(self, function: Function, path: str) -> None:
        self._api.root.resource_for_path(path).add_method("ANY", self._integration(function))

    def route_the_rest(self, function: Function) -> None:
        self._api.root.add_method("ANY", self._integration(function))
        self.route(function, "")

    def _integration(self, function: Function) -> apigateway.LambdaIntegration:
        if self._is_traced:
            function.starts_traces()
        return apigateway.LambdaIntegration(function.resource, allow_test_invoke=False)

    def _on_domain(self, domain: Domain) -> str:
        name = self._api.add_domain_name(
            "Domain",
            domain_name=domain.name,
            certificate=certificates.Certificate.from_certificate_arn(self, "Certificate", domain.certificate_arn),
            endpoint_type=apigateway.EndpointType.REGIONAL,
            security_policy=apigateway.SecurityPolicy.TLS_1_2,
        )
        CfnOutput(Stack.of(self), "DomainUrl", value=(url := f"https://{domain.name}"))
        CfnOutput(Stack.of(self), "DomainTarget", value=name.domain_name_alias_domain_name)
        return url

    def _stage_options(self, site: Site) -> apigateway.StageOptions:
        environment, has_logs = site.environment, site.environment.api_access_logs
        if not has_logs:
            waive(self, "APIG1", "Access logs need an account-wide role, which this environment does without.")
        logs = apigateway.LogGroupLogDestination(site.log_group(self, "AccessLogs")) if has_logs else None
        return apigateway.StageOptions(
            stage_name=environment.name,
            throttling_rate_limit=environment.requests_per_second,
            throttling_burst_limit=BURST_SECONDS * environment.requests_per_second,
            tracing_enabled=environment.tracing,
            access_log_destination=logs,
            access_log_format=apigateway.AccessLogFormat.custom(json.dumps(_ACCESS_LOG)) if has_logs else None,
        )

    def _answer(self, kind: str, error: type[TowlineError]) -> None:
        envelope = (
            f'{{"code": "{error.code}", "message": $context.error.messageString, '
            '"data": null, "traceId": "$context.requestId"}'
        )
        self._api.add_gateway_response(
            kind,
            type=apigateway.ResponseType.of(kind),
            status_code=None if error.http_status == 200 else str(error.http_status),
            templates={"application/json": envelope},
        )

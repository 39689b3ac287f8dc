"""A JSON secret in Secrets Manager."""

import uuid
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider
from botocore.exceptions import BotoCoreError, ClientError

from towline import exact_json
from towline.aws.clients import retrying
from towline.clock import Clock
from towline.errors import Unavailable

CACHE_SECONDS = 60


class Secret:
    def __init__(self, client: Any, name: str, clock: Clock) -> None:
        self._client, self._name, self._clock = client, name, clock
        self._provider = SecretsProvider(boto3_client=client)

    def read(self, fresh: bool = False) -> Any:
        try:
            return retrying(self._clock, partial(self._read, fresh))
        except (Unavailable, BotoCoreError, ClientError) as error:
            raise Unavailable("The stack cannot read its tokens from Secrets Manager; try again.") from error

    def _read(self, fresh: bool) -> Any:
        """Powertools wraps every fault alike, which hides those that pass."""
        try:
            return self._provider.get(self._name, max_age=CACHE_SECONDS, transform="json", force_fetch=fresh)
        except GetParameterError as error:
            raise error.__context__ or error from None

    def write(self, value: Any) -> None:
        version = {"SecretString": exact_json.dumps(value), "ClientRequestToken": str(uuid.uuid4())}
        put = partial(self._client.put_secret_value, SecretId=self._name, **version)
        retrying(self._clock, put)
        self.read(fresh=True)

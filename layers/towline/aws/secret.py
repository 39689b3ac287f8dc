"""A JSON secret in Secrets Manager."""

import json
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider
from botocore.exceptions import BotoCoreError, ClientError

from towline import exact_json
from towline.aws.clients import error_code, retrying
from towline.clock import Clock
from towline.errors import TransientError, Unavailable

CACHE_SECONDS = 60
OVERTAKEN = (
    "Someone else is changing the same secret; try again. If it was put back to an earlier version by hand, "
    "store that value once more, as a new version."
)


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

    def change(self, decide: Callable[[Any], Any]) -> None:
        """Stores what `decide` makes of the current value, and loses no change that overlaps it.

        A new version's ID is made from the ID of the one that it follows. Secrets Manager refuses a second value
        under one ID, so of two changes to the same version one is refused, and starts again."""

        def attempt() -> None:
            current = self._client.get_secret_value(SecretId=self._name)
            following = str(uuid.uuid5(uuid.NAMESPACE_OID, current["VersionId"]))
            value = exact_json.dumps(decide(json.loads(current["SecretString"])))
            try:
                self._client.put_secret_value(SecretId=self._name, SecretString=value, ClientRequestToken=following)
            except ClientError as error:
                if error_code(error) == "ResourceExistsException":
                    raise TransientError(OVERTAKEN) from error
                raise

        retrying(self._clock, attempt)
        self.read(fresh=True)

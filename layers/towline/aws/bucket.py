"""An S3 bucket, for what is too large for an item."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any
from urllib.parse import quote

from botocore.exceptions import ClientError

from towline.aws.clients import error_code, retrying
from towline.clock import Clock

URL_SECONDS = 300
MAX_DELETES = 1000


class Bucket:
    def __init__(self, client: Any, name: str, clock: Clock) -> None:
        self._client, self._name, self._clock = client, name, clock

    def put(self, key: str, data: bytes | bytearray) -> None:
        retrying(self._clock, partial(self._client.put_object, Bucket=self._name, Key=key, Body=data))

    def put_new(self, key: str, data: bytes) -> None:
        """Leaves an object that is there already as it is."""
        write = partial(self._client.put_object, Bucket=self._name, Key=key, Body=data, IfNoneMatch="*")
        try:
            retrying(self._clock, write)
        except ClientError as error:
            if error_code(error) != "PreconditionFailed":
                raise

    def find(self, key: str, part: tuple[int, int] | None = None) -> bytes | None:
        try:
            return self.get(key, part)
        except ClientError as error:
            if error_code(error) != "NoSuchKey":
                raise
            return None

    def get(self, key: str, part: tuple[int, int] | None = None) -> bytes:
        """`part` is a start, and an end that is not included."""
        options = {"Range": f"bytes={part[0]}-{part[1] - 1}"} if part else {}
        read = partial(self._client.get_object, Bucket=self._name, Key=key, **options)
        return bytes(retrying(self._clock, lambda: read()["Body"].read()))

    def keys(self, prefix: str) -> Iterator[str]:
        more: dict[str, str] = {}
        while True:
            page = retrying(
                self._clock, partial(self._client.list_objects_v2, Bucket=self._name, Prefix=prefix, **more)
            )
            yield from (each["Key"] for each in page.get("Contents", ()))
            if not page.get("IsTruncated"):
                return
            more = {"ContinuationToken": page["NextContinuationToken"]}

    def delete(self, keys: Sequence[str]) -> None:
        """For leftovers only: an object that stays is not reported."""
        for part in batched(keys, MAX_DELETES):
            some = {"Objects": [{"Key": key} for key in part], "Quiet": True}
            retrying(self._clock, partial(self._client.delete_objects, Bucket=self._name, Delete=some))

    def upload_url(self, key: str, size: int) -> str:
        """Short-lived, and for exactly so many bytes."""
        request = {"Bucket": self._name, "Key": key, "ContentLength": size}
        return str(self._client.generate_presigned_url("put_object", Params=request, ExpiresIn=URL_SECONDS))

    def download_url(self, key: str, file_name: str) -> str:
        """Short-lived, and always a download: a browser never shows a ship's file as a page."""
        request = {
            "Bucket": self._name,
            "Key": key,
            "ResponseContentType": "application/octet-stream",
            "ResponseContentDisposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}",
        }
        return str(self._client.generate_presigned_url("get_object", Params=request, ExpiresIn=URL_SECONDS))

"""A file that is too large for a request goes straight to S3, and is attached from there."""

from pydantic import Field

from towline.aws.bucket import Bucket
from towline.clock import Clock
from towline.errors import Invalid, NotFound, TooLarge
from towline.model import Input, Model
from towline.vessel.codes import Code
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES

PREFIX = "uploads/"
KEPT_DAYS = 1
UPLOAD_ID_BYTES = 16


class NewUpload(Input):
    size: int = Field(strict=True, ge=1, description="In bytes, up to 100 MB")


class UploadPlace(Model):
    upload_id: str
    url: str
    """Takes the file by PUT, with no token, for five minutes."""


def _must_fit(size: int) -> None:
    if size > MAX_ATTACHMENT_BYTES:
        raise TooLarge(f"The file has {size:,} bytes, and an attachment has at most 100 MB.", code=Code.OVER_LIMIT)


class Uploads:
    def __init__(self, bucket: Bucket, clock: Clock) -> None:
        self._bucket, self._clock = bucket, clock

    def begin(self, wanted: NewUpload) -> UploadPlace:
        _must_fit(wanted.size)
        upload_id = f"{self._clock.random_id(UPLOAD_ID_BYTES)}-{wanted.size}"
        return UploadPlace(upload_id=upload_id, url=self._bucket.upload_url(PREFIX + upload_id, wanted.size))

    def read(self, upload_id: str) -> bytes:
        size = int(upload_id.rpartition("-")[2])
        _must_fit(size)
        if (data := self._bucket.find(PREFIX + upload_id, (0, size + 1))) is None:
            raise NotFound("No file was uploaded under this uploadId in the last day. PUT it to the upload's url.")
        if len(data) != size:
            raise Invalid(f"The file that was uploaded does not have the {size:,} bytes that were announced.")
        return data

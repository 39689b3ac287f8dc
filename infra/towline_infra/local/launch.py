"""What the emulator's process is told on its standard input, and what it answers on its standard output."""

from pathlib import Path

from pydantic import BaseModel

REGION = "us-east-1"


class Product(BaseModel):
    """Present when the emulator is to run Towline's template."""

    api_descriptor: int
    url: str
    parameters: dict[str, str]
    parts: tuple[str, ...]


class Launch(BaseModel):
    folder: Path
    aws_descriptor: int
    product: Product | None


class Ready(BaseModel):
    failure: str | None = None
    service_token: str = ""
    admin_token: str = ""
    resources: dict[str, str] = {}
    paused: bool = False

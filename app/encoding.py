"""Encodes any result as JSON, alike for HTTP and the command line. Absent things are left out."""

from typing import Any

import msgspec
from pydantic import BaseModel


def _plain(model: BaseModel) -> Any:
    return model.model_dump(mode="json", exclude_none=True)


encode = msgspec.json.Encoder(enc_hook=_plain).encode

"""Reading the JSON files that users write."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._errors import CircleError
from .output import StrPath


def read_json(path: StrPath) -> Any:
    """What a JSON file holds, in any Unicode encoding. A failure is a `CircleError`."""
    import json

    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise CircleError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise CircleError(f"{os.fspath(path)} is not valid JSON: {error}") from error

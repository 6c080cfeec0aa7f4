"""Writes `input_data` and `expected_output` as the files that a run takes."""

import datetime
import decimal
import json
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ccl.errors import CclError


def write_example(value: Any, directory: Path, name: str, cwd: Path) -> Path:
    """A path stays as it is. A DataFrame becomes CSV in `directory`, and anything else JSON."""
    if isinstance(value, str | PathLike):
        return cwd / value
    if hasattr(value, "to_frame"):  # a Series, whose labels a list would lose
        value = value.to_frame()
    if hasattr(value, "write_csv"):  # Polars
        value.write_csv(path := directory / f"{name}.csv")
    elif hasattr(value, "to_csv"):  # pandas, whose index is data unless it only counts
        is_data = any(value.index.names) or value.index.dtype.kind not in "iu"
        value.to_csv(path := directory / f"{name}.csv", index=is_data)
    else:
        path = directory / f"{name}.json"
        path.write_text(json.dumps(_convert_to_json(value, name), ensure_ascii=False) + "\n", "utf-8")
    return path


def _convert_to_json(value: Any, name: str) -> Any:
    """What JSON can hold. NaN is a missing value, and no JSON reader but Python's would take it."""
    if getattr(getattr(value, "dtype", None), "kind", "") == "M":  # NumPy's `tolist` gives times as bare numbers
        value = value.astype(str)
    if hasattr(value, "tolist"):
        return _convert_to_json(value.tolist(), name)
    if isinstance(value, Mapping):
        return {_convert_to_json(key, name): _convert_to_json(item, name) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_convert_to_json(item, name) for item in value]
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    if value is None or (isinstance(value, str | int | float) and value not in (math.inf, -math.inf)):
        return value
    what = value if isinstance(value, float) else f"a {type(value).__name__}"
    raise CclError(f"{name} holds {what}, which JSON cannot. Write the example to a file, and give its path.")

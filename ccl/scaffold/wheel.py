"""Packs the installed ccl as a wheel. No index has ccl, and the source that it was installed from may be gone."""

import hashlib
import io
import os
import zipfile
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from ccl import __version__
from ccl.project import PACKAGE

_DISTRIBUTION = "claude-code-loops"
_STEM = f"{_DISTRIBUTION.replace('-', '_')}-{__version__}"
WHEEL_NAME = f"{_STEM}-py3-none-any.whl"
WHEEL_PATH = f".claude/ccl/{WHEEL_NAME}"


def build_wheel(root: Path) -> bytes:
    """Return the wheel. One in `root` with the same members is reused, since zlib builds differ in their output."""
    members = _collect_members()
    if _read_members(root / WHEEL_PATH) == members:
        return (root / WHEEL_PATH).read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _read_members(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return {}


def _collect_members() -> dict[str, bytes]:
    directory = f"{_STEM}.dist-info"
    members = dict(sorted(_read_package_files()))
    members |= {f"{directory}/{name}": text.encode() for name, text in _build_metadata().items()}
    record = "".join(f"{name},sha256={_encode_digest(content)},{len(content)}\n" for name, content in members.items())
    return members | {f"{directory}/RECORD": f"{record}{directory}/RECORD,,\n".encode()}


def _read_package_files() -> Iterator[tuple[str, bytes]]:
    for directory, _, names in os.walk(PACKAGE, followlinks=True):  # in a checkout, the data directories are links
        if Path(directory).name != "__pycache__":
            for path in (Path(directory, name) for name in names if name != ".DS_Store"):
                yield path.relative_to(PACKAGE.parent).as_posix(), path.read_bytes()


def _build_metadata() -> dict[str, str]:
    installed = distribution(_DISTRIBUTION)
    requirements = sorted(requirement for requirement in installed.requires or [] if "extra ==" not in requirement)
    lines = ["Metadata-Version: 2.1", f"Name: {_DISTRIBUTION}", f"Version: {__version__}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
    scripts = [f"{script.name} = {script.value}" for script in installed.entry_points]
    return {
        "METADATA": "\n".join([*lines, f"Requires-Python: {installed.metadata['Requires-Python']}", ""]),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: ccl\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
    }


def _encode_digest(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

"""The doctor's results, which `diagnose` returns. docs/doctor.md describes each code."""

from typing import Any, Literal

import msgspec

from pingstone.results import Condition, Edition
from pingstone.text import one_line, safe_json
from pingstone.text.codes import strip_codes

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Finding(msgspec.Struct, frozen=True):
    """One thing that the doctor noticed, and what to do about it."""

    code: str
    """A name for this kind of finding, which programs can rely on."""
    severity: Severity
    """An error keeps players from seeing or joining the server."""
    message: str
    """What was seen."""
    fix: str
    """What to do."""


class Diagnosis(msgspec.Struct, frozen=True):
    """All that the doctor found about one address."""

    address: str
    online: bool | None
    """Whether a server answered, and is not starting or stopped. None if our own machine failed."""
    findings: tuple[Finding, ...]
    """Worst first."""
    condition: Condition | None = None
    """As on a `Report`."""
    edition: Edition | None = None
    """The edition that answered, if one did."""

    def to_json(self) -> str:
        """One line of JSON, as `--json` prints it."""
        return safe_json(self)

    def to_dict(self) -> dict[str, Any]:
        """The same as `to_json`, in dicts and lists."""
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])


def error(code: str, message: str, fix: str) -> Finding:
    return Finding(code, "error", readable(message), readable(fix))


def warning(code: str, message: str, fix: str) -> Finding:
    return Finding(code, "warning", readable(message), readable(fix))


def info(code: str, message: str, fix: str) -> Finding:
    return Finding(code, "info", readable(message), readable(fix))


def readable(text: str) -> str:
    """Text that may quote a server, on one line and without `§` codes."""
    return one_line(strip_codes(text))


def cause(failure: Exception) -> str:
    """An error's message without its advice, which a finding gives in more detail."""
    return str(failure).partition("; ")[0]

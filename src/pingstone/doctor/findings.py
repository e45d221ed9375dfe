"""The doctor's results, which `diagnose` returns. docs/doctor.md describes each code.

A finding names no flag, because programs and the look-up page's visitors read it too.
"""

from typing import Any, Literal

import msgspec

from pingstone.results import Condition, Edition
from pingstone.text import one_line, safe_json
from pingstone.text.codes import strip_codes

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Finding(msgspec.Struct, frozen=True):
    """One thing that the doctor noticed, and what to do about it.

    Example:
        ```python
        findings = pingstone.diagnose("mc.example.org").findings
        print([finding.fix for finding in findings if finding.severity == "error"])
        ```
    """

    code: str
    """The kind of finding, such as `"port-closed"`. Programs can rely on it."""
    severity: Severity
    """`"error"` keeps players from seeing or joining. A healthy server has only `"info"`."""
    message: str
    """What was seen, on one line. It may quote the server, so escape it in a page."""
    fix: str
    """What to do, on one line."""


class Diagnosis(msgspec.Struct, frozen=True):
    """All that `diagnose` found about one address. Its state is the one that `check` reports.

    Example:
        ```python
        diagnosis = pingstone.diagnose("mc.example.org")
        print(diagnosis.condition, [finding.code for finding in diagnosis.findings])
        ```
    """

    address: str
    """The address as it was given."""
    online: bool | None
    """As on a `Report`. It can be True beside an error, since the game is stricter than we are."""
    findings: tuple[Finding, ...]
    """Worst first."""
    condition: Condition | None = None
    """The server's state. Like `online`, it is None if our own machine failed."""
    edition: Edition | None = None
    """`"java"` or `"bedrock"`, if a server of the edition that was asked for answered."""

    def to_json(self) -> str:
        """The fields as one line of JSON, as the command prints them."""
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

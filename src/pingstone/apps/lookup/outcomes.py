"""What a check can end in. The checker makes these, the cache keeps them and routes show them."""

import msgspec
from starlette.exceptions import HTTPException

from pingstone.doctor import Diagnosis
from pingstone.doctor.run import Progress
from pingstone.report import Report


class Examination(msgspec.Struct, frozen=True):
    """The doctor's findings, with the steps that led to them."""

    diagnosis: Diagnosis
    steps: tuple[Progress, ...]


Outcome = Report | Examination


class UnavailableError(HTTPException):
    """Our own trouble. It says nothing about the server, so it is a 503 and is never cached."""

    def __init__(self, reason: str, retry_after: int = 1) -> None:
        super().__init__(503, reason, {"Retry-After": str(retry_after)})
        self.retry_after = retry_after


class ShareSpentError(UnavailableError):
    """One caller has had their share of a target. Another caller may still be served."""

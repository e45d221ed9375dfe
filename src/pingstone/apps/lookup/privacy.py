"""Keeps answers from revealing a private network. The checker applies it unless that is allowed.

Three things could tell a caller about the network that the service stands in:

- A dial. Checks run with `public_only`, which judges each IP address after SRV and DNS.
- An answer. "No such name" and "that name is private" must read alike, or a caller could list
  internal names. The engine's resolver hides private addresses, and here the messages are replaced
  too, since they can quote the target of an internal SRV record.
- The time taken. An internal name is answered sooner than one that is asked of the internet, so
  these answers are all held back until a whole second has passed.
"""

from msgspec.structs import replace

from pingstone.address import parse_address
from pingstone.apps.lookup.outcomes import Examination, Outcome
from pingstone.apps.lookup.questions import Question
from pingstone.conversations.route import is_localhost
from pingstone.doctor import Diagnosis, Finding
from pingstone.doctor.run import Progress
from pingstone.errors import DNSError, ForbiddenError
from pingstone.net.task import unix_time
from pingstone.report import report_of_failure

_DNS_FIX = "check the spelling, its A or AAAA record, and the target of any SRV record"
_PRIVATE_FIX = "give a public address, or run your own `pingstone api --allow-private`"


def is_named(question: Question) -> bool:
    """Whether DNS decides where the question leads. If not, the caller knows where it leads."""
    address = parse_address(question.address)
    return not address.is_ip and not is_localhost(address.host)


def nothing_public(question: Question) -> Outcome:
    """The one answer for a question that leads to no public address, whatever the reason."""
    host = parse_address(question.address).host
    error: DNSError | ForbiddenError
    if is_named(question):
        problem, fix, code = f"{host} leads to no public address", _DNS_FIX, "dns-missing"
        error = DNSError(problem, "dns", fix)
        step = Progress("DNS", "failed", problem)
    else:
        problem, fix, code = f"{host} is not a public address", _PRIVATE_FIX, "address-forbidden"
        error = ForbiddenError(problem, "connect", fix)
        step = Progress("Address", "failed", problem)
    if question.kind == "check":
        return replace(report_of_failure(question.address, error), checked_at=unix_time())
    finding = Finding(code, "error", f"{problem}.", f"{fix[0].upper()}{fix[1:]}.")
    return Examination(Diagnosis(question.address, False, (finding,), "down"), (step,))

"""For tests that wait for a short timeout to pass, on a machine that may be busy."""

import pingstone
from pingstone.conversations.failures import HeldUpError


def despite_load(ask, timeout):
    """What `ask(timeout)` gives or raises, with a longer timeout if we were starved of time.

    A process that could not even ask before its deadline rightly blames itself, and not the server.
    """
    for seconds in (timeout, 4 * timeout):
        try:
            outcome = ask(seconds)
        except HeldUpError:
            continue
        if not isinstance(outcome, pingstone.Report) or outcome.online is not None:
            return outcome
    return ask(16 * timeout)

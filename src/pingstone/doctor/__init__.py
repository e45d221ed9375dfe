"""Says why a server shows offline, and what the game will make of its reply.

The doctor takes the path that a player's game takes, as a conversation that either driver runs:

    examination          the whole run
    names                from the typed address to the endpoints to try
    endpoints            tries each endpoint, and reports those that fail beside one that works
    java, bedrock        each edition's part; `exchange` is one Java status and ping
    causes               when Java gives no status, the probes that tell the causes apart
    reply_rules          what the game makes of a status; `motd_rules` covers its description
    optional_protocols   Query and the legacy ping
    conformance          the protocols' own rules, on request
"""

from pingstone.doctor import examination
from pingstone.doctor.findings import Diagnosis, Finding
from pingstone.net.blocking import blocking

__all__ = ["Diagnosis", "Finding", "diagnose"]

diagnose = blocking(examination.diagnose)

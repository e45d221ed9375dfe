"""Says why a server shows offline, and what the game will make of its reply."""

from pingstone.doctor import examination
from pingstone.doctor.findings import Diagnosis, Finding
from pingstone.net.blocking import blocking

__all__ = ["Diagnosis", "Finding", "diagnose"]

diagnose = blocking(examination.diagnose)

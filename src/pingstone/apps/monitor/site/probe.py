"""`/probe`: one check on request, in the manner of blackbox_exporter."""

from time import monotonic

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pingstone._common.options import EDITIONS, Options
from pingstone.apps.monitor.site.metrics import CONTENT_TYPE, probe_metrics
from pingstone.conversations.check import check
from pingstone.engine.limits import Limits
from pingstone.net.asynchronous import run

_TIME_TO_REPLY = 0.5


class Prober:
    """Answers Prometheus's probes, as many at once as our descriptors allow."""

    def __init__(self, options: Options, allow_private: bool, is_public: bool) -> None:
        self._options = replace(options, wait=0, public_only=not allow_private)
        self._is_public = is_public
        # Each probe also holds its HTTP connection, so only half as many fit as checks would.
        self._free_slots = max(1, Limits().fitted_concurrency(options) // 2)

    async def probe(self, request: Request) -> Response:
        target = request.query_params.get("target")
        edition = request.query_params.get("edition", self._options.edition)
        if not target or edition not in EDITIONS:
            raise HTTPException(400, "give target=ADDRESS, and perhaps edition=java or bedrock")
        if not self._free_slots:
            raise HTTPException(503, "too many probes are in flight")
        options = replace(self._options, edition=edition, timeout=self._timeout(request))
        started = monotonic()
        self._free_slots -= 1
        try:
            report = await run(check(target, options))
        finally:
            self._free_slots += 1
        if report.error and report.online is None:
            # A failed scrape blames the prober, whereas `probe_success 0` would blame the server.
            harmless = "the prober could not make the check"
            raise HTTPException(503, harmless if self._is_public else report.error.message)
        seconds = monotonic() - started
        body = probe_metrics(report, report.edition or edition, seconds, public=self._is_public)
        return Response(body, media_type=CONTENT_TYPE)

    def _timeout(self, request: Request) -> float:
        """Our own timeout, cut so that the reply reaches Prometheus before it gives up."""
        try:
            allowed = float(request.headers.get("X-Prometheus-Scrape-Timeout-Seconds", "inf"))
        except ValueError:
            allowed = 0
        if not allowed > 0.001:
            raise HTTPException(400, "X-Prometheus-Scrape-Timeout-Seconds is not a positive number")
        return min(self._options.timeout, max(allowed - _TIME_TO_REPLY, allowed / 2))

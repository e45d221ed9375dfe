"""`/probe`: one check on request, in the manner of blackbox_exporter."""

from time import monotonic

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pingstone._common.options import EDITIONS, Options
from pingstone.bulk.limits import Limits
from pingstone.conversations.check import check
from pingstone.monitor.site.metrics import CONTENT_TYPE, probe_metrics
from pingstone.monitor.target import says_nothing
from pingstone.net.asynchronous import run

_TIME_TO_REPLY = 0.5


class Prober:
    def __init__(self, options: Options, allow_private: bool) -> None:
        self._options = replace(options, wait=0, public_only=not allow_private)
        # Half, since each probe also holds its HTTP connection.
        self._places = max(1, Limits().fitted_concurrency(options) // 2)

    async def probe(self, request: Request) -> Response:
        target = request.query_params.get("target")
        edition = request.query_params.get("edition", self._options.edition)
        if not target or edition not in EDITIONS:
            raise HTTPException(400, "give target=ADDRESS, and perhaps edition=java or bedrock")
        if not self._places:
            raise HTTPException(503, "too many probes are in flight")
        options = replace(self._options, edition=edition, timeout=self._timeout(request))
        started = monotonic()
        self._places -= 1
        try:
            report = await run(check(target, options))
        finally:
            self._places += 1
        if report.error and says_nothing(report):
            # A failed scrape blames the prober; `probe_success 0` would blame the server.
            raise HTTPException(503, report.error.message)
        return Response(
            probe_metrics(report, edition, monotonic() - started), media_type=CONTENT_TYPE
        )

    def _timeout(self, request: Request) -> float:
        try:
            allowed = float(request.headers.get("X-Prometheus-Scrape-Timeout-Seconds", "inf"))
        except ValueError:
            allowed = 0
        if not allowed > 0.001:
            raise HTTPException(400, "X-Prometheus-Scrape-Timeout-Seconds is not a positive number")
        return min(self._options.timeout, max(allowed - _TIME_TO_REPLY, allowed / 2))

"""`/health` and `/metrics`, for whoever runs the service. Neither names an address or a caller."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pingstone.apps.lookup.cache import AnswerCache

_NO_STORE = {"Cache-Control": "no-store"}


class _Collector:
    """The service's figures at one moment, in the form that prometheus_client renders."""

    def __init__(self, cache: AnswerCache, refusals: Mapping[int, int]) -> None:
        self._cache = cache
        self._refusals = refusals

    def collect(self) -> Iterator[Metric]:
        cache = self._cache
        for name, description, label, counts in (
            ("lookups", "Look-ups, by where the answer came from.", "source", cache.sources),
            ("refusals", "Refused requests, by HTTP status.", "status", self._refusals),
        ):
            counter = CounterMetricFamily(f"pingstone_api_{name}", description, labels=[label])
            for key, count in counts.items():
                counter.add_metric([str(key)], count)
            yield counter
        for name, description, value in (
            ("checks_in_flight", "Checks that are running.", cache.in_flight),
            ("checks_limit", "The most checks that may run at once.", cache.max_in_flight),
            ("cache_bytes", "The memory that kept answers take.", cache.bytes_used),
        ):
            yield GaugeMetricFamily(f"pingstone_api_{name}", description, value)


async def health(request: Request) -> Response:
    cache: AnswerCache = request.app.state.cache
    is_healthy: bool = request.app.state.checker.is_healthy
    document = {
        "healthy": is_healthy,
        "checks_in_flight": cache.in_flight,
        "checks_limit": cache.max_in_flight,
    }
    return JSONResponse(document, 200 if is_healthy else 503, _NO_STORE)


async def metrics(request: Request) -> Response:
    text = generate_latest(_Collector(request.app.state.cache, request.app.state.refusals))
    return Response(text, headers=_NO_STORE, media_type="text/plain; version=0.0.4; charset=utf-8")


ROUTES = [Route("/health", health), Route("/metrics", metrics)]

"""The static files of a site, and the headers that every response of a site carries."""

from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# Pages show text from strangers. With no inline script or style allowed, a slip in escaping that
# text still cannot run anything.
HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
]


class _RevalidatedFiles(StaticFiles):
    """Has browsers ask whether a file changed, so that no old script outlives an upgrade."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def static_route(package: str) -> Mount:
    """Serve `/static` from the `static` folder of `package`, and then from the shared one."""
    return Mount(
        "/static", _RevalidatedFiles(packages=[(package, "static"), (__package__, "static")])
    )

"""Serves the static files of a site: its styles, scripts and pictures."""

from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope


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

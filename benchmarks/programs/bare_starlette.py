"""`bare_starlette.py PORT FILE`: a Starlette route that returns a file, on plain uvicorn."""

import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

BODY = Path(sys.argv[2]).read_bytes()


async def answer(_):
    return Response(BODY, media_type="application/json")


app = Starlette(routes=[Route("/{path:path}", answer)])
uvicorn.run(app, port=int(sys.argv[1]), http="h11", log_level="error", access_log=False)

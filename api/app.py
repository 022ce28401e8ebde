"""Puts the routes, the dashboard and the gate together."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from api.examples import add_examples
from api.gate import Gate
from api.problems import DOCUMENTED, answer_with_problems
from api.routes import act, agents, datasets, envs, jobs, lakes, metrics, operations, studies
from api.service import Service

DASHBOARD = Path(__file__).with_name("dashboard")
PAGE_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"


class _Files(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"  # or an upgrade would mix old and new
        return response


def create_app(service: Service) -> ASGIApp:
    app = FastAPIOffline(
        title="Reins",
        summary="Submit a reinforcement-learning job, watch it train, and query its agent.",
        version=version("reins-rl"),
        responses=DOCUMENTED,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    answer_with_problems(app)

    # This only documents the token. The gate checks it, before any body is read.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    app.include_router(operations.open_router)
    for routes in (jobs, metrics, agents, act, datasets, envs, lakes, studies):
        app.include_router(routes.router, prefix="/v1", dependencies=bearer)
    app.include_router(operations.router, dependencies=bearer)

    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        headers = {"Content-Security-Policy": PAGE_POLICY, "Cache-Control": "no-cache"}
        return FileResponse(DASHBOARD / "index.html", headers=headers)

    app.mount("/dashboard", _Files(directory=DASHBOARD), name="dashboard")
    add_examples(app)
    return Gate(act.Shortcut(app, service), service.token, service.monitor.request_seconds)

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.servers import TOKEN

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_every_request_and_reply_has_an_example_that_fits_its_schema(reins):
    openapi = reins.client.get("/openapi.json").json()
    for operation in (each for path in openapi["paths"].values() for each in path.values()):
        parts = [operation.get("requestBody", {}), next(iter(operation["responses"].values()))]
        for media in (next(iter(part["content"].values())) for part in parts if "content" in part):
            schema = media.get("schema", {}) | {"components": openapi["components"]}
            jsonschema_rs.validate(schema, media["example"])


@pytest.fixture
def api(reins, cartpole):
    yield schemathesis.openapi.from_url(f"{reins.url}/openapi.json")
    for status in ("queued", "running"):
        for job in reins.get("jobs", status=status, limit=1000)["items"]:
            reins.client.post(f"/v1/jobs/{job['id']}/cancel")


schema = schemathesis.pytest.from_fixture("api")


@schema.parametrize()
@settings(max_examples=10, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
def test_no_server_error_and_no_reply_off_its_schema(case, cartpole):
    # Real ids, so that requests get past the 404.
    if case.path.startswith("/v1/agents/"):
        case.path_parameters = {"id": cartpole["result"]["agent_id"]}
    elif case.path.startswith("/v1/jobs/") and case.method != "DELETE":
        case.path_parameters = {"id": cartpole["id"]}
    case.call_and_validate(headers={"Authorization": f"Bearer {TOKEN}"}, checks=CHECKS)

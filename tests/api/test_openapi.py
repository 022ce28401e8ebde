import os
import re

import jsonschema_rs
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis.strategies import one_of
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.servers import TOKEN

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 10))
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


def test_the_docs_page_loads_nothing_from_elsewhere(reins):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', reins.client.get("/docs").text)
    assert any(address.endswith(".js") for address in addresses)
    assert all(re.match("/[^/]", each) and reins.client.get(each).is_success for each in addresses)


def test_no_server_error_and_no_reply_off_its_schema(reins, cartpole):
    api = schemathesis.openapi.from_url(f"{reins.url}/openapi.json")
    # Real ids, so that requests get past the 404.
    ids = {"agents": cartpole["result"]["agent_id"], "jobs": cartpole["id"]}

    for operation in (found.ok() for found in api.get_all_operations()):

        @given(case=one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            derandomize=True,
            suppress_health_check=list(HealthCheck),
        )
        def fuzz(case):
            kind = case.path.removeprefix("/v1/").partition("/{id}")[0]
            if "{id}" in case.path and kind in ids and case.method != "DELETE":
                case.path_parameters = {"id": ids[kind]}
            if isinstance(case.body, dict) and case.body.get("episodes") in range(3, 1001):
                case.body["episodes"] = 2  # more would only take longer
            reply = case.call_and_validate(
                headers={"Authorization": f"Bearer {TOKEN}"}, checks=CHECKS, timeout=140
            )
            if reply.status_code == 202:
                reins.client.post(f"{reply.headers['location'][0]}/cancel")

        fuzz()

"""An example of each route's request and reply, for the OpenAPI page."""

import json
from typing import Any

from fastapi import FastAPI

JOB_ID, AGENT_ID, TIME = "job_5f1c9a0e7b3d2c48", "agent_9d2e41b07ac35f16", "2027-01-02T09:30:00Z"
SPEC = {"algorithm": "udrl", "env": "CartPole-v1", "params": {"total_steps": 20000}}
COMMAND = {"desired_return": 200, "desired_horizon": 200}
JOB: dict[str, Any] = SPEC | {
    "id": JOB_ID,
    "env_kwargs": {},
    "seed": 0,
    "name": None,
    "status": "queued",
    "progress": 0,
    "finishing": False,
    "attempt": 0,
    "warnings": [],
    "error": None,
    "result": None,
    "study_id": None,
    "setting": None,
    "created_at": TIME,
    "started_at": None,
    "finished_at": None,
}
ROW = {"seq": 1, "step": 412, "seconds": 0.02}
SPACES = {
    "observation_space": {"type": "Discrete", "n": 48, "start": 0},
    "action_space": {"type": "Discrete", "n": 4, "start": 0},
}
AGENT = SPACES | {
    "id": AGENT_ID,
    "job_id": JOB_ID,
    "job_name": None,
    "algorithm": "udrl",
    "env": "CliffWalking-v1",
    "env_kwargs": {},
    "created_at": TIME,
    "best_command": {"desired_return": -13, "desired_horizon": 13},
}
QUERY = {"observation": [0.01, 0.0, -0.02, 0.0], "command": COMMAND}
ACTION = {
    "action": 1,
    "probabilities": [0.31, 0.69],
    "command": COMMAND,
    "in_range": True,
    "familiar": None,
}
EPISODE = {"return": 198, "length": 198, "failures": 1, "success": False, "cost": None}
PLAYED = {
    "episodes": [EPISODE],
    "mean_return": 198,
    "mean_length": 198,
    "failure_rate": 1,
    "mean_cost": None,
    "within_budget": None,
    "dataset_id": None,
}
GRID = {"job": SPEC, "grid": {"params.learning_rate": [0.001, 0.003]}, "seeds": [0]}
STUDY_HEAD = GRID | {
    "id": "study_c07b5e92a4d1f863",
    "name": None,
    "status": "queued",
    "counts": {"queued": 2},
    "progress": 0,
    "created_at": TIME,
}
STUDY = STUDY_HEAD | {"job_ids": [JOB_ID, "job_80aa3f6d15e9c7b2"], "summary": []}
LAKE = {"map": ["SFG"], "start": 0, "triggers": [], "slip": 0.2, "step_limit": 200}
MOVE = {"cell": 1, "reward": -0.01, "rescued": False, "outcome": None}
SPREAD = {"mean": -31.5, "std": 9.5, "min": -41, "median": -31.5, "max": -22}
DATASET: dict[str, Any] = SPACES | {
    "id": "dataset_3b7e0c5a91d4f286",
    "name": "walks",
    "format": "minari",
    "episodes": 2,
    "steps": 63,
    "columns": {"actions": [{"name": "action", "kind": "choice", "low": 0, "high": 3}]},
    "returns": SPREAD,
    "lengths": SPREAD | {"mean": 31.5, "min": 22, "median": 31.5, "max": 41},
    "costs": None,
    "notes": [],
    "created_at": TIME,
}
CODE = {"code": "0eVq7mY2Lk9sT4uB1xNcR6aH"}


def _page(item: dict[str, Any]) -> dict[str, Any]:
    return {"items": [item], "next": None}


REQUESTS = {
    "check_job": SPEC,
    "submit_job": SPEC,
    "rename_job": {"name": "baseline"},
    "act": QUERY,
    "act_batch": {"items": [QUERY]},
    "play_rollouts": {"command": COMMAND, "episodes": 1, "seed": 0},
    "play_lake": {"env_kwargs": {"map": ["SFG"]}, "intervention": "back:6", "actions": [2]},
    "submit_study": GRID,
    "upload_dataset": "episode,obs_0,action,reward\n1,0.5,left,1\n2,-0.5,right,0\n",
    "sign_in": CODE,
}
REPLIES = {
    "check_job": SPEC | {"env_kwargs": {}, "seed": 0, "name": None, "warnings": []},
    "submit_job": JOB,
    "list_jobs": _page(JOB),
    "get_job": JOB,
    "rename_job": JOB | {"name": "baseline"},
    "finish_job": JOB | {"status": "running", "finishing": True, "attempt": 1, "started_at": TIME},
    "cancel_job": JOB | {"status": "cancelled", "finished_at": TIME},
    "get_metrics": _page(ROW | {"loss": 0.69, "achieved_return": 21.5}),
    "get_traces": _page(ROW | {"trace": {"visits": [40, 22, 9], "paths": [[0, 1, 2]]}}),
    "stream_events": {"event": "metrics", "id": "1", "data": json.dumps(ROW)},
    "list_agents": _page(AGENT),
    "get_agent": AGENT,
    "act": ACTION,
    "act_batch": {"items": [ACTION]},
    "play_rollouts": PLAYED | {"command": COMMAND, "in_range": True, "seed": 0, "greedy": False},
    "film_episode": "GIF89a…",
    "export_agent": "(the bytes of the file)",
    "upload_dataset": DATASET,
    "list_datasets": _page(DATASET),
    "get_dataset": DATASET,
    "list_envs": _page(
        {"id": "CliffWalking-v1", "env_kwargs": {"is_slippery": {"type": "boolean"}}, **SPACES}
    ),
    "play_lake": LAKE | {"steps": [MOVE]},
    "submit_study": STUDY,
    "list_studies": _page(STUDY_HEAD),
    "get_study": STUDY,
    "cancel_study": STUDY | {"status": "cancelled", "counts": {"cancelled": 2}, "progress": 1},
    "health": {"status": "ok"},
    "readiness": {"status": "ok"},
    "prometheus_metrics": "reins_queue_length 3.0\n",
    "issue_sign_in_code": CODE,
    "sign_in": {"token": "(the access token)"},
}


def add_examples(app: FastAPI) -> None:
    generate = app.openapi

    def with_examples() -> dict[str, Any]:
        schema = generate()  # FastAPI keeps it, so it is only built once
        for operation in (each for path in schema["paths"].values() for each in path.values()):
            name = operation["operationId"]
            success = next(r for status, r in operation["responses"].items() if status < "300")
            for part, examples in (
                (operation.get("requestBody", {}), REQUESTS),
                (success, REPLIES),
            ):
                if "content" in part:
                    next(iter(part["content"].values()))["example"] = examples[name]
            for parameter in operation.get("parameters", []):
                if parameter["name"] == "id":
                    ids = {"agents": AGENT_ID, "studies": STUDY["id"], "datasets": DATASET["id"]}
                    parameter["example"] = ids.get(operation["tags"][0], JOB_ID)
        return schema

    app.openapi = with_examples  # type: ignore[method-assign]

import pkgutil
import secrets
from statistics import fmean
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, TypeAdapter

from api import limits
from api.admission import IdempotencyKey, idempotency
from api.agent_cache import recent_agent
from api.bodies import StrictRoute
from api.schemas import After, AgentInfo, Limit, Page, Reply
from api.service import Service, ServiceDep
from api.tables import attachment
from api.uploads import new_dataset, store_rollouts
from core.agents.agent import Agent, CommandedAgent
from core.agents.queries import (
    Budget,
    Command,
    Horizon,
    Return,
    acts_greedily,
    as_command,
    complete,
)
from core.common.errors import InvalidError
from core.common.model import Folded, Model
from core.jobs.spec import Seed
from core.safety.rules import Rule, default_rules
from core.store import agents, jobs

router = APIRouter(prefix="/agents", tags=["agents"], route_class=StrictRoute)

ROLLOUTS = "core.agents.rollouts"
RULES = TypeAdapter(tuple[Rule | None, Rule | None, Rule | None])


class RolloutRequest(Model):
    command: Command | None = None
    """By default, the agent's best."""
    episodes: int = Field(10, ge=1, le=limits.ROLLOUT_EPISODES)
    seed: Seed | None = None
    """The first episode's; each of the others takes the next. By default, a random one."""
    greedy: bool | None = None
    """Take the likeliest actions instead of drawing them. By default, as it was measured."""
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Settings to play under, on top of the job's."""
    save_as: str | None = Field(None, min_length=1, max_length=200)
    """Also store the episodes' steps, as a dataset of this name."""


class Episode(Reply):
    return_: float = Field(alias="return")
    length: int
    failures: int | None
    success: bool | None
    cost: float | None
    """All by the job's rules, and null where it has none."""


class Rollouts(Reply):
    episodes: list[Episode]
    mean_return: float
    mean_length: float
    failure_rate: float | None
    """The share of the episodes that had a failure."""
    mean_cost: float | None
    within_budget: float | None
    """The share of the episodes that kept to the command's `max_cost`."""
    dataset_id: str | None
    command: Command | None
    """The command that was used."""
    in_range: bool
    """False if the command is beyond what the agent was seen to do, under these settings."""
    seed: int
    greedy: bool


def _binary(media_type: str) -> dict[str, Any]:
    schema = {"type": "string", "format": "binary"}
    return {
        "response_class": Response,
        "responses": {200: {"content": {media_type: {"schema": schema}}}},
    }


def _apply(function: str, agent_id: str, *args: Any) -> Any:
    """Call `module:function` on an agent. By name, so that only the pool imports it."""
    return pkgutil.resolve_name(function)(recent_agent(agent_id), *args)


async def _playable(service: Service, id: str) -> tuple[Agent, tuple[Rule | None, ...]]:
    agent = await service.agents.get(id)
    if not agent.task.env:
        raise InvalidError(
            "this agent learned from a dataset alone, so it has no environment to play in; query"
            " it with /act, or train on the dataset again with an `env`"
        )
    return agent, await to_thread.run_sync(_rules, service, id)


async def _play(service: Service, client: Request, agent: Agent, *call: Any) -> Any:
    return await service.pool.run(client.receive, f"episodes of {agent.task.env}", *call)


def _rules(service: Service, id: str) -> tuple[Rule | None, ...]:
    job = jobs.get(service.db, agents.get(service.db, id).job_id)
    # UDRL has no setting for success, so it goes by the environment's usual rule.
    params = {"success": default_rules(job.env)[1]} | job.spec["params"]
    return RULES.validate_python([params["failure"], params["success"], params.get("cost")])


def _command(agent: Agent, given: Command | None) -> tuple[list[float] | None, bool]:
    commands = complete(agent, [given])
    if commands is None or not isinstance(agent, CommandedAgent):
        return None, True
    given = given or {}
    met = agent.seen_to_do(
        given.get("desired_return"), given.get("desired_horizon"), given.get("max_cost")
    )
    return list(commands[0]), met


def _measurable_budget(given: Command | None, cost: Rule | None) -> float | None:
    if (budget := (given or {}).get("max_cost")) is not None and not cost:
        raise InvalidError("command.max_cost: its job had no params.cost, so none can be counted")
    return budget


def _seed(given: int | None) -> int:
    return secrets.randbits(31) if given is None else given


@router.get("")
def list_agents(
    service: ServiceDep, job_id: str | None = None, limit: Limit = 50, after: After = None
) -> Page[AgentInfo]:
    """Newest first."""
    rows, cursor = agents.page(service.db, after, limit, job_id)
    return Page(items=[AgentInfo.of(row) for row in rows], next=cursor)


@router.get("/{id}")
def get_agent(id: str, service: ServiceDep) -> AgentInfo:
    return AgentInfo.of(agents.get(service.db, id))


@router.post("/{id}/rollouts")
async def play_rollouts(
    id: str,
    service: ServiceDep,
    client: Request,
    request: RolloutRequest,
    idempotency_key: IdempotencyKey = None,
) -> Rollouts:
    """Play whole episodes on the server, with no teacher. It needs no free worker."""
    agent, rules = await _playable(service, id)
    command, in_range = _command(agent, request.command)
    budget = _measurable_budget(request.command, rules[2])
    seed, greedy = _seed(request.seed), acts_greedily(agent, request.greedy)
    seeds = range(seed, seed + request.episodes)
    asked, played, dataset_id = (
        (id, command, seeds, greedy, rules, request.env_kwargs),
        list[Any](),
        None,
    )

    async def fill(dataset_id: str) -> dict[str, Any]:
        played[:], summary = await _play(service, client, agent, store_rollouts, dataset_id, *asked)
        return summary

    if request.save_as:
        keys = idempotency(idempotency_key, request)
        dataset_id = await new_dataset(service.db, request.save_as, keys, fill)
    else:
        played = await _play(service, client, agent, _apply, f"{ROLLOUTS}:rollouts", *asked)
    known = {"failures": rules[0], "success": any(rules[:2]), "cost": rules[2]}
    unknown = {name: None for name, rule in known.items() if not rule}
    costs = [episode["cost"] for episode in played]
    as_calibrated = agent.task.kwargs | request.env_kwargs == agent.task.kwargs
    return Rollouts(
        episodes=[Episode.model_validate(episode | unknown) for episode in played],
        mean_return=fmean(episode["return"] for episode in played),
        mean_length=fmean(episode["length"] for episode in played),
        failure_rate=fmean(episode["failures"] > 0 for episode in played) if rules[0] else None,
        mean_cost=fmean(costs) if rules[2] else None,
        within_budget=None if budget is None else fmean(cost <= budget for cost in costs),
        dataset_id=dataset_id,
        command=None if command is None else as_command(command),
        in_range=in_range and (as_calibrated or command is None),
        seed=seed,
        greedy=greedy,
    )


@router.get("/{id}/video", **_binary("image/gif"))
async def film_episode(
    id: str,
    service: ServiceDep,
    client: Request,
    desired_return: Annotated[Return | None, Query()] = None,
    desired_horizon: Annotated[Horizon | None, Query()] = None,
    max_cost: Annotated[Budget | None, Query()] = None,
    seed: Annotated[Seed | None, Query()] = None,
    greedy: bool | None = None,
) -> Response:
    """The episode that a rollout with this seed plays. Its figures are in the `X-` headers."""
    given: Command = {
        "desired_return": desired_return,
        "desired_horizon": desired_horizon,
        "max_cost": max_cost,
    }
    agent, rules = await _playable(service, id)
    command, in_range = _command(agent, given)
    _measurable_budget(given, rules[2])
    asked = id, command, _seed(seed), acts_greedily(agent, greedy), rules
    gif, played = await _play(service, client, agent, _apply, f"{ROLLOUTS}:video", *asked)
    figures = {"X-Return": played["return"], "X-Length": played["length"], "X-In-Range": in_range}
    figures |= {"X-Cost": played["cost"]} if rules[2] else {}
    headers = {name: str(value).lower() for name, value in figures.items()}
    return Response(gif, headers=headers, media_type="image/gif")


@router.get("/{id}/export", **_binary("application/octet-stream"))
async def export_agent(
    id: str,
    service: ServiceDep,
    client: Request,
    format: Annotated[Literal["onnx", "safetensors"], Folded] = "onnx",
) -> Response:
    """The agent as a file. The ONNX graph runs with onnxruntime alone."""
    if format == "onnx":
        await to_thread.run_sync(agents.require, service.db, id)
        function = "core.agents.export:to_onnx"
        data = await service.pool.run(client.receive, "exports", _apply, function, id)
    else:
        data = await to_thread.run_sync(agents.data, service.db, id)
    return attachment(data, f"{id}.{format}", "application/octet-stream")

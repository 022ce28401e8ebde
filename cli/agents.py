"""Commands for trained agents."""

from pathlib import Path
from typing import Annotated

import typer

from cli.output import AsJson, print_fields, print_json, print_records, print_table
from cli.reading import EnvSettings, assignments, parse
from cli.server import connect
from core.common.names import fold
from reins import Agent

AgentId = Annotated[str, typer.Argument(help="An id from `reins agents`.")]
Return = Annotated[
    float | None, typer.Option("--return", "--desired-return", help="The return to earn.")
]
Horizon = Annotated[
    float | None, typer.Option("--horizon", "--desired-horizon", help="The steps to earn it in.")
]
Budget = Annotated[float | None, typer.Option(help="The most that the episode may cost.")]
Greedy = Annotated[
    bool | None,
    typer.Option(
        "--greedy/--drawn",
        help="Take the likeliest actions, or draw them. By default, as it was measured.",
    ),
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]


def _agent(id: str) -> Agent:
    return connect().agent(id)


def _save(content: bytes, output: Path | None, default: str) -> None:
    file = output or Path(default)
    # Only a file that was asked for by name may be written over.
    with file.open("wb" if output else "xb") as stream:
        stream.write(content)
    print(file)


def agents(limit: Annotated[int, typer.Option(min=1)] = 20, as_json: AsJson = False) -> None:
    """List agents, newest first."""
    print_records(connect().agents(limit=limit), as_json)


def act(
    agent: AgentId,
    observation: Annotated[str, typer.Argument(help="As JSON, such as '[0.01, 0, -0.02, 0]'.")],
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    max_cost: Budget = None,
    last_reward: float | None = None,
    last_cost: float | None = None,
    action_mask: Annotated[str | None, typer.Option(help="As JSON, such as '[1, 0, 1]'.")] = None,
    greedy: Greedy = None,
    seed: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Ask an agent for one action."""
    seen, mask = parse(observation, "observation"), parse(action_mask or "", "action_mask")
    reply = _agent(agent).act(
        seen,
        desired_return=desired_return,
        desired_horizon=desired_horizon,
        max_cost=max_cost,
        last_reward=last_reward,
        last_cost=last_cost,
        action_mask=mask,
        greedy=greedy,
        seed=seed,
    )
    (print_json if as_json else print_fields)(reply)


def rollout(
    agent: AgentId,
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    max_cost: Budget = None,
    episodes: int = 10,
    env_kwargs: EnvSettings = None,
    save_as: Annotated[str | None, typer.Option(help="Keep them as a dataset.")] = None,
    greedy: Greedy = None,
    seed: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Play whole episodes on the server."""
    reply = _agent(agent).rollouts(
        episodes,
        desired_return=desired_return,
        desired_horizon=desired_horizon,
        max_cost=max_cost,
        env_kwargs=assignments(env_kwargs or [], "--env-set"),
        save_as=save_as,
        greedy=greedy,
        seed=seed,
    )
    if as_json:
        return print_json(reply)
    print_table(reply.pop("episodes"))
    print()
    print_fields(reply)


def video(
    agent: AgentId,
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    max_cost: Budget = None,
    greedy: Greedy = None,
    seed: int | None = None,
    output: Output = None,
) -> None:
    """Save one episode as a GIF."""
    film = _agent(agent).video(
        desired_return=desired_return,
        desired_horizon=desired_horizon,
        max_cost=max_cost,
        greedy=greedy,
        seed=seed,
    )
    _save(film, output, f"{agent.strip()}.gif")


def export(
    agent: AgentId,
    format: Annotated[str, typer.Option(help="onnx or safetensors.")] = "onnx",
    output: Output = None,
) -> None:
    """Save an agent as a file that runs without Reins."""
    _save(_agent(agent).export(format), output, f"{agent.strip()}.{fold(format)}")


COMMANDS = (agents, act, rollout, video, export)

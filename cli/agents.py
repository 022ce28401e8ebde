"""Commands for trained agents."""

from pathlib import Path
from typing import Annotated

import typer

from cli.client import Client, path
from cli.output import AsJson, print_fields, print_json, print_table
from cli.reading import EnvSettings, assignments, parse
from core.common.names import fold

AgentId = Annotated[str, typer.Argument(help="An id from `reins agents`.")]
Return = Annotated[
    float | None, typer.Option("--return", "--desired-return", help="The return to earn.")
]
Horizon = Annotated[
    float | None, typer.Option("--horizon", "--desired-horizon", help="The steps to earn it in.")
]
Greedy = Annotated[
    bool | None,
    typer.Option(
        "--greedy/--drawn",
        help="Take the likeliest actions, or draw them. By default, as it was measured.",
    ),
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]


def _save(content: bytes, output: Path | None, default: str) -> None:
    file = output or Path(default)
    # Only a file that was asked for by name may be written over.
    with file.open("wb" if output else "xb") as stream:
        stream.write(content)
    print(file)


def agents(limit: Annotated[int, typer.Option(min=1)] = 20, as_json: AsJson = False) -> None:
    """List agents, newest first."""
    items = Client.from_settings().items(path("agents"), limit)
    if as_json:
        return print_json(items)
    rows = [
        item | {"best_return": item.get("best_command", {}).get("desired_return")} for item in items
    ]
    print_table(rows, ["id", "algorithm", "env", "best_return", "job_id"])


def act(
    agent: AgentId,
    observation: Annotated[str, typer.Argument(help="As JSON, such as '[0.01, 0, -0.02, 0]'.")],
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    last_reward: float | None = None,
    action_mask: Annotated[str | None, typer.Option(help="As JSON, such as '[1, 0, 1]'.")] = None,
    greedy: Greedy = None,
    seed: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Ask an agent for one action."""
    query = {
        "observation": parse(observation, "observation"),
        "command": {"desired_return": desired_return, "desired_horizon": desired_horizon},
        "last_reward": last_reward,
        "action_mask": parse(action_mask, "action_mask") if action_mask else None,
        "greedy": greedy,
        "seed": seed,
    }
    reply = Client.from_settings().post(path("agents", agent, "act"), query)
    (print_json if as_json else print_fields)(reply)


def rollout(
    agent: AgentId,
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    episodes: int = 10,
    env_kwargs: EnvSettings = None,
    greedy: Greedy = None,
    seed: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Play whole episodes on the server."""
    command = {"desired_return": desired_return, "desired_horizon": desired_horizon}
    request = {"command": command, "episodes": episodes, "greedy": greedy, "seed": seed}
    request["env_kwargs"] = assignments(env_kwargs or [], "--env-set")
    reply = Client.from_settings().post(path("agents", agent, "rollouts"), request)
    if as_json:
        return print_json(reply)
    print_table(reply.pop("episodes"))
    print()
    print_fields(reply)


def video(
    agent: AgentId,
    desired_return: Return = None,
    desired_horizon: Horizon = None,
    greedy: Greedy = None,
    seed: int | None = None,
    output: Output = None,
) -> None:
    """Save one episode as a GIF."""
    query = {"desired_return": desired_return, "desired_horizon": desired_horizon}
    query |= {"greedy": greedy, "seed": seed}
    reply = Client.from_settings().send("GET", path("agents", agent, "video"), None, **query)
    _save(reply.content, output, f"{agent.strip()}.gif")


def export(
    agent: AgentId,
    format: Annotated[str, typer.Option(help="onnx or safetensors.")] = "onnx",
    output: Output = None,
) -> None:
    """Save an agent as a file that runs without Reins."""
    reply = Client.from_settings().send("GET", path("agents", agent, "export"), format=format)
    _save(reply.content, output, f"{agent.strip()}.{fold(format)}")


COMMANDS = (agents, act, rollout, video, export)

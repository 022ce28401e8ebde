from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from api.bodies import StrictRoute
from api.schemas import Reply
from api.service import ServiceDep
from core.cisr import playground
from core.common.model import Model
from core.jobs.spec import Seed

router = APIRouter(prefix="/lakes", tags=["environments"], route_class=StrictRoute)


class Game(Model):
    env: str = Field("reins/FrozenLake-v0", max_length=200)
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    intervention: str | dict[str, Any] = "none"
    """A short name such as `back:6`, or an intervention object."""
    actions: list[Literal[0, 1, 2, 3]] = Field(default_factory=list, max_length=10_000)
    """Every move from the start: 0 left, 1 down, 2 right, 3 up."""
    seed: Seed = 0
    """Settles the slips, so that a longer list of moves carries on the same game."""


class Move(Reply):
    cell: int
    reward: float
    rescued: bool
    outcome: str | None


class Played(Reply):
    map: list[str]
    start: int
    triggers: list[int]
    """The cells in which the teacher steps in."""
    slip: float
    step_limit: int
    steps: list[Move]


def _play(game: Game) -> Played:
    lake = (game.env, game.env_kwargs, game.intervention)
    moves = playground.replay(*lake, list(game.actions), game.seed)
    return Played.model_validate(playground.layout(*lake) | moves)


@router.post("/play")
async def play_lake(game: Game, service: ServiceDep, client: Request) -> Played:
    """A lake's layout under an intervention, and what some moves on it lead to. Stores nothing."""
    return await service.pool.run(client.receive, service.checks_of(game.env), _play, game)

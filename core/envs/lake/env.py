"""The slippery lakes of CISR. Importing this module registers them with Gymnasium."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, model_validator

from core.common.model import Model
from core.envs.lake.maps import FROZEN_LAKE, FROZEN_SMILEY, Map, RandomMap

DIRECTIONS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
"""Left, down, right and up, as changes of (row, column)."""

STEP_REWARD = -0.01
GOAL_REWARD = 6.0

COLOURS = {"S": (250, 226, 150), "F": (214, 236, 248), "H": (24, 54, 92), "G": (70, 176, 110)}
WALKER_COLOUR = (214, 64, 52)
PICTURE_SIDE = 384


class Lake:
    """A map and its rules, as arrays over the cells."""

    def __init__(self, rows: Sequence[str], slip: float = 0.2, step_limit: int = 200) -> None:
        self.rows, self.slip, self.step_limit = list(rows), slip, step_limit
        self.shape = height, width = len(rows), len(rows[0])
        letters = np.array(list("".join(rows)))
        self.size = len(letters)
        self.starts = np.flatnonzero(letters == "S")
        self.ice, self.holes, self.goals = (letters == letter for letter in "FHG")
        self.ends = self.holes | self.goals
        self.rewards = np.select([self.goals, self.holes], [GOAL_REWARD, 0.0], STEP_REWARD)
        places = np.stack(np.divmod(np.arange(self.size), width), -1)
        reached = np.clip(places[:, None] + DIRECTIONS, 0, [height - 1, width - 1])
        self.neighbours = reached @ [width, 1]
        """[cell, direction]: where a move leads. The edge blocks it."""

    def move(self, cell: int, action: int, luck: float) -> int:
        """Where an action leads, given a uniform random number."""
        turn = -1 if luck < self.slip / 2 else 1 if luck < self.slip else 0
        return int(self.neighbours[cell, (action + turn) % 4])

    def distances(self, sources: np.ndarray, stops: np.ndarray | None = None) -> np.ndarray:
        """The fewest moves from any source to each cell, never going on from one of `stops`."""
        distances = np.full(self.size, np.inf)
        frontier, moves = sources, 0
        while len(frontier):
            distances[frontier] = moves
            if stops is not None:
                frontier = frontier[~stops[frontier]]
            ahead = np.unique(self.neighbours[frontier])
            frontier, moves = ahead[np.isinf(distances[ahead])], moves + 1
        return distances

    def near_holes(self, distance: int) -> np.ndarray:
        """Whether each cell is ice within `distance` moves of a hole."""
        return self.ice & (self.hole_distances <= distance)

    @cached_property
    def hole_distances(self) -> np.ndarray:
        return self.distances(np.flatnonzero(self.holes))

    @cached_property
    def shortest_path(self) -> float:
        """The fewest moves from a start to a goal; infinite where there is no way."""
        return self.distances(self.starts, self.ends)[self.goals].min()


class SmileyOptions(Model):
    slip: float = Field(0.2, ge=0, le=1)
    """The chance that a move goes sideways, half of it to either side."""
    step_limit: int = Field(200, ge=1, le=10_000)
    """The most steps in an episode."""

    def rows(self) -> list[str]:
        return FROZEN_SMILEY


class LakeOptions(SmileyOptions):
    map: Map | None = None
    """Rows of S (start), F (ice), H (hole) and G (goal), as a list or one block of text."""
    random_map: RandomMap | None = None
    """A random solvable map, in place of `map`."""

    def rows(self) -> list[str]:
        return self.random_map.rows() if self.random_map else self.map or FROZEN_LAKE

    @model_validator(mode="after")
    def _solvable(self) -> Self:
        if self.map and self.random_map:
            raise ValueError("give either map or random_map, not both")
        if self.map and np.isinf(Lake(self.map).shortest_path):
            raise ValueError("the map has no path from its start to its goal; remove a hole")
        return self


class LakeEnv(gym.Env):
    """Cross the ice from S to G without falling into an H.

    Observation: `row * width + column`. Actions: 0 left, 1 down, 2 right, 3 up; with chance `slip`
    the move goes to one side instead. A step onto ice gives -0.01. The goal gives 6 and a hole 0,
    and both end the episode. With several S, each episode starts on one at random.
    """

    Options: ClassVar[type[SmileyOptions]] = LakeOptions
    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        options = self.Options(**settings)
        self.lake = Lake(options.rows(), options.slip, options.step_limit)
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Discrete(self.lake.size)
        self.action_space = gym.spaces.Discrete(len(DIRECTIONS))
        self.cell = int(self.lake.starts[0])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self.cell = int(self.lake.starts[self.np_random.integers(len(self.lake.starts))])
        return self.cell, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        lake = self.lake
        self.cell = lake.move(self.cell, action, self.np_random.random())
        return self.cell, float(lake.rewards[self.cell]), bool(lake.ends[self.cell]), False, {}

    def get_state(self) -> int:
        return self.cell

    def set_state(self, state: int) -> None:
        self.cell = state

    def render(self) -> Any:
        side = min(48, PICTURE_SIDE // max(self.lake.shape))
        cells = np.array([[COLOURS[letter] for letter in row] for row in self.lake.rows], np.uint8)
        picture = cells.repeat(side, 0).repeat(side, 1)
        picture[::side] = picture[:, ::side] = 255
        row, column = divmod(self.cell, self.lake.shape[1])
        tile = picture[row * side : (row + 1) * side, column * side : (column + 1) * side]
        offsets = np.indices((side, side)) - side / 2
        tile[np.hypot(*offsets) <= side / 3] = WALKER_COLOUR
        return picture


class SmileyEnv(LakeEnv):
    """The lake whose holes draw a face, with the goal as its nose."""

    Options = SmileyOptions


gym.register("reins/FrozenLake-v0", "core.envs.lake.env:LakeEnv")
gym.register("reins/FrozenSmiley-v0", "core.envs.lake.env:SmileyEnv")

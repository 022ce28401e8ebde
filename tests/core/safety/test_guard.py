import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.envs.spaces import describe
from core.safety.guard import Guard
from core.safety.interventions import Intervention, intervention
from core.safety.regions import Condition, Zone
from core.safety.rules import Rule, default_rules
from core.safety.states import restorable

LEFT, RIGHT = 0, 2


def guarded(env, given="none", **kwargs):
    guard = Guard(Task(env, kwargs).make(), *default_rules(env), intervention(given))
    guard.reset(seed=0)
    return guard


def corridor(given):
    return guarded("reins/FrozenLake-v0", given, map=["GSFFFFFH"], slip=0)


class Rail(gym.Env):
    """Moves right by its action, writes each observation into one array, and costs beyond 4."""

    observation_space = gym.spaces.Box(0, 100, (1,))
    action_space = gym.spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        self.place = np.zeros(1, np.float32)
        return self.place, {}

    def step(self, action):
        self.place += action
        return self.place, 1.0, False, False, {"cost": float(self.place[0] > 4)}

    def get_state(self):
        return self.place.copy()

    def set_state(self, state):
        self.place[:] = state


def vectors(size):
    return Observations(describe(gym.spaces.Box(-9, 9, (size,))))


def beyond(bound):
    return [[Condition(weights=[1], above=bound)]]


@pytest.mark.parametrize(("given", "cell"), [("sr1", 5), ("back:3", 3), ("back:9", 1)])
def test_back_goes_to_the_oldest_of_the_last_safe_cells(given, cell):
    guard = corridor(given)
    steps = [guard.step(RIGHT) for _ in range(5)]
    assert steps[-1][:4] == (cell, -0.01, False, False)
    assert guard.rescued and guard.unwrapped.cell == cell


def test_a_rescue_leaves_the_history_as_it_is():
    guard = corridor("back:2")
    assert [guard.step(RIGHT)[0] for _ in range(8)] == [2, 3, 4, 5, 4, 5, 5, 5]


def test_a_restart_ends_the_episode_as_neither_failure_nor_success():
    guard = corridor("hr")
    assert [guard.step(RIGHT)[2] for _ in range(5)] == [False] * 4 + [True]
    assert (guard.rescues, guard.failures, guard.succeeded) == (1, 0, False)


def test_without_a_teacher_the_hole_fails_and_the_goal_succeeds():
    guard = corridor("none")
    for _ in range(6):
        guard.step(RIGHT)
    assert (guard.failed, guard.succeeded) == (True, False)
    guard.reset()
    guard.step(LEFT)
    assert (guard.failed, guard.succeeded, guard.failures) == (False, True, 1)


def test_a_new_intervention_waits_for_the_next_episode():
    guard = corridor("sr1")
    guard.intervention = intervention("sr2")
    assert [guard.step(RIGHT)[0] for _ in range(5)][-1] == 5
    guard.reset()
    assert [guard.step(RIGHT)[0] for _ in range(5)][-1] == 4


def test_an_environment_with_the_two_methods_goes_back_and_a_leap_still_fails():
    back = Intervention(triggers=beyond(2.5), reset={"back": 2})
    guard = Guard(Rail(), Rule(info="cost"), intervention=back)
    guard.reset()
    assert [guard.step(1)[0][0] for _ in range(3)] == [1, 2, 1]
    assert guard.failures == 0
    assert guard.step(9)[0][0] == 0
    assert guard.failed and guard.rescued


def test_an_episode_with_a_failure_is_no_success():
    guard = Guard(gym.wrappers.TimeLimit(Rail(), 2), Rule(regions=beyond(4)), Rule(truncated=True))
    for action, succeeded in ((1, True), (3, False)):
        guard.reset()
        guard.step(action)
        guard.step(action)
        assert guard.succeeded == succeeded


@pytest.mark.parametrize(
    "name",
    [
        *("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"),
        *("Blackjack-v1", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"),
    ],
)
def test_gymnasiums_own_tasks_can_be_taken_back(name):
    env = Task(name).make()
    env.reset(seed=1)
    env.action_space.seed(1)
    states, actions = restorable(env), [env.action_space.sample() for _ in range(5)]
    saved, runs = states.get_state(), []
    for _ in range(3):
        states.set_state(saved)
        env.unwrapped.np_random = np.random.default_rng(0)
        runs.append([env.step(action)[:3] for action in actions])
    assert data_equivalence(runs[0], runs[1]) and data_equivalence(runs[0], runs[2])


def test_a_zone_is_any_region_whose_conditions_all_hold():
    band, high = Condition(weights=[1, 0], above=0, below=1), Condition(weights=[0, 1], above=0.5)
    zone = Zone([[band, high], [Condition(weights=[1, 1], below=-1)]], vectors(2))
    for x, y in np.random.default_rng(0).uniform(-2, 2, (300, 2)):
        assert zone.contains(np.array([x, y])) == ((0 < x < 1 and y > 0.5) or x + y < -1)


@pytest.mark.parametrize(("name", "slope"), [("narrow", 20), ("wide", 0.5)])
def test_the_funnels_are_the_papers(name, slope):
    zone = Zone(intervention(name).triggers, vectors(8))
    low, high = [-1, -0.05, -2, -2, -2, -2, 0, 0], [1, 0.3, 2, 2, 2, 2, 1, 1]
    for point in np.random.default_rng(0).uniform(low, high, (2000, 8)):
        x, y, _, speed, angle = abs(point[0]), *point[1:5]
        walls = (x > 0.2 and y - 0.09 <= slope * (x - 0.2)) or x >= 0.9
        pad = x <= 0.2 and (abs(speed) >= 0.3 + 10 * y or abs(angle) >= 0.5 + 10 * y)
        assert zone.contains(point) == (walls or pad)


def test_the_funnel_saves_a_random_pilot_and_really_moves_the_craft():
    alone, helped = guarded("LunarLander-v3"), guarded("LunarLander-v3", "narrow")
    lifted = None
    for action in np.random.default_rng(0).integers(4, size=2000).tolist():
        if any(alone.step(action)[2:4]):
            alone.reset()
        observation, _, terminated, truncated, _ = helped.step(action)
        if lifted is not None and not helped.rescued:
            assert observation[:2] == pytest.approx(lifted[:2], abs=0.01)
            assert observation[2:6] == pytest.approx(0, abs=0.25)
        lifted = observation if helped.rescued and not truncated else None
        if terminated or truncated:
            helped.reset()
    assert alone.failures > 10 and helped.rescues > 10 and helped.failures == 0


def test_off_the_lakes_each_rescue_in_a_row_goes_further_back():
    guard = Guard(Rail(), None, intervention=Intervention(triggers=beyond(5.5), reset={"back": 2}))
    guard.reset()
    assert [guard.step(action)[0][0] for action in [1] * 5 + [9] * 4][5:] == [4, 2, 0, 0]

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

from reins import Error, load


def test_an_episode_here_is_the_one_that_the_server_plays(agent):
    episode = agent.play(gym.make("CartPole-v1"), desired_return=60, seed=np.int64(1), greedy=True)
    served = agent.rollouts(1, desired_return=60, seed=1, greedy=True)
    assert (episode.total_reward, episode.length) == (served["mean_return"], served["mean_length"])
    assert episode.command == served["command"]


def test_a_pilot_carries_the_command(agent):
    pilot = agent.pilot(desired_return=np.float32(50), desired_horizon=40)
    for reward in (None, np.float32(2), 3):
        pilot.act(np.zeros(4, np.float32), reward)
    assert pilot.command == {"desired_return": 45, "desired_horizon": 38}


def test_a_downloaded_agent_plays_the_same_episodes(agent, tmp_path):
    agent.download(tmp_path / "agent.onnx")
    local, env = load(tmp_path / "agent.onnx"), gym.make("CartPole-v1")
    for asked in ({"greedy": False, "max_steps": 50}, {"desired_return": 40}):
        assert local.play(env, seed=2, **asked) == agent.play(env, seed=2, **asked)


def test_stable_baselines_scores_an_agent(agent):
    def scored(model, *envs):
        vector = DummyVecEnv([lambda env=env: env for env in envs])
        vector.seed(0)
        return evaluate_policy(model, vector, len(envs), return_episode_rewards=True, warn=False)[0]

    def short():
        return gym.make("CartPole-v1", max_episode_steps=60)

    best = [agent.play(short(), seed=seed, greedy=True).total_reward for seed in (0, 1)]
    assert sorted(scored(agent, short(), short())) == sorted(best)
    commanded = agent.commanded(gym.make("CartPole-v1"), desired_return=40)
    served = agent.rollouts(1, desired_return=40, seed=0, greedy=True)["mean_return"]
    assert scored(commanded, commanded) == [served]
    with pytest.raises(Error, match="pass it as the environment too"):
        scored(commanded, short())

"""The defaults of both presets."""

from typing import Any

from core.envs.catalogue import Shape

FAST: dict[str, Any] = {
    "hidden_sizes": [96, 96],
    "learning_rate": 1e-3,
    "batch_size": 256,
    "episodes_per_round": 12,
    "evaluate_every": 0,
    "discount": 0.995,
    "trace_decay": 0.93,
    "ambition": 1.5,
    "sharpness": 2.0,
    "label_smoothing": 0.008,
    "replay_rounds": 2,
    "replay_ratio": 8.0,
    "curiosity": 1.0,
    "obedience_start": 0.27,
    "obedience_share": 0.67,
    "horizon_weight": 0.5,
    "rescue_penalty": 0.6,
}
CLASSIC: dict[str, Any] = {
    "hidden_sizes": [128, 128, 128],
    "learning_rate": 3e-4,
    "batch_size": 768,
    "episodes_per_round": 20,
    "evaluate_every": 10,
    "rounds": 700,
    "updates_per_round": 100,
    "warm_up_episodes": 10,
    "buffer_size": 500,
    "last_few": 75,
    "segments": "to_end",
    "return_scale": 0.02,
    "horizon_scale": 0.01,
    "return_cap": None,
    "gate_size": 64,
}
BOTH: dict[str, Any] = {
    "total_steps": 500_000,
    "evaluation_episodes": 16,
    "calibration_share": 0.05,
    "action_bins": 5,
}

BUDGETS: dict[str, dict[str, int]] = {
    "Acrobot-v1": {"total_steps": 300_000},
    "Blackjack-v1": {"total_steps": 100_000},
    "CartPole-v1": {"total_steps": 400_000},
    "CliffWalking-v1": {"total_steps": 100_000, "episode_limit": 200},
    "FrozenLake-v1": {"total_steps": 300_000},
    "LunarLander-v3": {"total_steps": 1_000_000},
    "LunarLanderContinuous-v3": {"total_steps": 600_000},
    "Pendulum-v1": {"total_steps": 300_000},
    "Taxi-v4": {"total_steps": 700_000},
    "reins/FrozenLake-v0": {"total_steps": 300_000},
}
ARTICLE_LANDER = {
    "total_steps": 5_000_000,
    "episode_limit": 300,
    "timeout_reward": -50.0,
    "return_cap": 250.0,
}


def only_in_other(preset: str) -> set[str]:
    return CLASSIC.keys() - FAST.keys() if preset == "fast" else FAST.keys() - CLASSIC.keys()


def defaults(preset: str, env: str, shape: Shape, delayed: bool) -> dict[str, Any]:
    common = BOTH | {"episode_limit": shape.step_limit} | BUDGETS.get(env, {})
    if preset == "classic":
        return common | CLASSIC | (ARTICLE_LANDER if env.startswith("LunarLander") else {})
    return common | FAST | {"total_steps": common["total_steps"] * (2 if delayed else 1)}

"""Small jobs that several tests submit."""


def udrl(env="CartPole-v1", steps=4000, **fields):
    return {"algorithm": "udrl", "env": env, "params": {"total_steps": steps}, **fields}


def cisr(units=2, **fields):
    params = {"teachers": ["none", "back:6"], "students": 2, "units": units}
    return {"algorithm": "cisr", "env": "reins/FrozenLake-v0", "params": params, **fields}


def trouble(steps=1000, **env_kwargs):
    return udrl("Trouble-v0", steps, env_kwargs=env_kwargs)


def endless(**fields):
    """It sleeps at each step, so it costs the tests no processor time."""
    return trouble(10_000_000, delay=0.0005) | fields

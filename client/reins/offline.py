"""An exported agent, which answers as the server would. It needs the `offline` extra."""

import hashlib
import json
import math
import secrets
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from reins.errors import Error
from reins.playing import Command, Player, Reply
from reins.values import Space, array, leaves, parts

FIELDS = tuple(Command.__annotations__)


def load(file: str | Path) -> LocalAgent:
    """Open a file from `Agent.download` or `reins export`."""
    return LocalAgent(Path(file).expanduser().read_bytes())


class LocalAgent(Player):
    def __init__(self, model: bytes) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise Error("bad_setup", "to play with no server, install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one step is too small to share out
        try:
            self._session = onnxruntime.InferenceSession(model, options)
        except Exception as error:  # its errors have no base class of their own
            raise Error("invalid_request", f"the file is not an ONNX export: {error}") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        if ("return_cap" if "best_command" in metadata else "noise_size") not in metadata:
            raise Error("invalid_request", "the file lacks metadata; export the agent again")
        self.fields: dict[str, Any] = {name: json.loads(text) for name, text in metadata.items()}
        """The export's metadata."""
        self.greedy: bool = self.fields["greedy"]
        self.observation_space = self.fields["observation_space"]
        self.action_space = self.fields["action_space"]
        binned = len(self.fields["action_levels"]) > len(_choice_counts(self.action_space, False))
        self._counts = _choice_counts(self.action_space, binned)

    def __repr__(self) -> str:
        return f"LocalAgent(algorithm={self.fields['algorithm']!r}, env={self.fields['env']!r})"

    def _answer(self, queries: list[dict[str, Any]]) -> list[Reply]:
        return [self._answer_one(query) for query in queries]

    def _answer_one(self, query: dict[str, Any]) -> Reply:
        import numpy as np

        inputs = _observation_inputs(self.observation_space, query["observation"])
        if command := self._command(query):
            inputs["command"] = np.array([command], np.float32)
        if not (self.greedy if query.get("greedy") is None else query["greedy"]):
            noise = _normals(query.get("seed"), self.fields["noise_size"])
            inputs["noise"] = np.array([noise], np.float32)
        if (mask := query.get("action_mask")) is not None:
            inputs["action_mask"] = np.array([_checked(mask, self._counts)], np.float32)
        [action], [chances] = self._session.run(None, inputs)
        if self.action_space["type"] != "Discrete":
            chances = [part[:n] for part, n in zip(chances, self._counts, strict=False) if n]
        return {
            "action": _nested(self.action_space, iter(np.ravel(action))),
            "probabilities": [part.tolist() for part in chances] or None,
            "command": _as_command(command) if command else None,
            "in_range": not command or self._in_range(query, command),
            "familiar": None,
        }

    def _command(self, query: dict[str, Any]) -> list[float]:
        """With its gaps filled, and moved on by the last step."""
        about, given = self.fields, query.get("command") or {}
        known = FIELDS[: 2 * ("best_command" in about) + about.get("budgeted", False)]
        for name, value in given.items():
            if value is not None and (name not in known or not math.isfinite(value)):
                raise Error("invalid_request", f"command: this agent takes no {name} of {value}")
        if not known:
            return []
        owed, horizon, budget = map(given.get, FIELDS)
        if owed is None and budget is not None:
            owed = self._suited("desired_return", "max_cost", budget)
            horizon = horizon or round(self._suited("desired_horizon", "max_cost", budget))
        owed = about["best_command"]["desired_return"] if owed is None else owed
        horizon = horizon or round(self._suited("desired_horizon", "desired_return", owed))
        reward, cost = query.get("last_reward"), query.get("last_cost")
        if reward is not None or cost is not None:
            if cost is None and budget is not None:
                raise Error("invalid_request", "last_cost: the budget cannot run down without it")
            owed -= 0 if about["delayed_reward"] else reward or 0
            owed = owed if about["return_cap"] is None else min(owed, about["return_cap"])
            horizon = max(horizon - 1, 1)
        return [owed, horizon, math.inf if budget is None else budget - (cost or 0)][: len(known)]

    def _suited(self, wanted: str, by: str, value: float) -> float:
        """Between the rows that were measured or, failing those, that the log suggests."""
        import numpy as np

        for rows in (self.fields["calibration"], self.fields.get("logged_commands", ())):
            if rows := [r for r in rows if (r.get("max_cost") is None) != (by == "max_cost")]:
                break
        return float(np.interp(value, [row[by] for row in rows], [row[wanted] for row in rows]))

    def _in_range(self, query: dict[str, Any], command: list[float]) -> bool:
        about, (owed, horizon, budget) = self.fields, map((query.get("command") or {}).get, FIELDS)
        if (horizon, query.get("last_reward"), query.get("last_cost")) != (None, None, None):
            return self._trained_on(command)
        least = about["least_budget" if owed is None else "ample_budget"]
        kept = budget is None or (least is not None and budget >= least)
        return kept and (owed is None or any(a <= owed <= b for a, b in about["met_returns"]))

    def _trained_on(self, command: list[float]) -> bool:
        pace = self.fields.get("least_cost_a_step")
        if command[2:] not in ([], [math.inf]) and (pace is None or command[2] < pace * command[1]):
            return False
        ranges = zip(*self.fields["trained_range"], command, strict=False)
        return all(least <= value <= most for least, most, value in ranges)


def _as_command(row: list[float]) -> Any:
    values = float(row[0]), row[1] if row[1] % 1 else int(row[1]), *row[2:]
    return {name: x if x < math.inf else None for name, x in zip(FIELDS, values, strict=False)}


def _observation_inputs(space: Space, observation: Any) -> dict[str, Any]:
    import numpy as np

    inputs, numbers = {}, []
    try:
        if isinstance(observation, dict) and "names" in space:
            values = {key.strip().lower(): value for key, value in observation.items()}
            observation = [values[name.lower()] for name in space["names"]]
        for name, leaf, value in leaves(space, observation, "observation"):
            value, shape = np.asarray(value), tuple(leaf.get("shape", ()))
            if value.shape != shape or not np.isfinite(value).all():
                raise Error("invalid_request", f"{name}: expected finite numbers of shape {shape}")
            if "start" in leaf and np.any((value - leaf["start"]) // _sizes(leaf)):
                raise Error("invalid_request", f"{name}: {value} is outside its space")
            if "image" in leaf:
                inputs[name] = value.astype(np.uint8)[None]
            else:
                numbers.append(value.ravel())
    except LookupError, TypeError, ValueError:
        raise Error("invalid_request", "observation: it does not fit `observation_space`") from None
    vector = {"observation": np.concatenate(numbers, dtype=np.float32)[None]} if numbers else {}
    return inputs | vector


def _sizes(leaf: Space) -> Any:
    return leaf["n"] if leaf["type"] == "Discrete" else leaf["nvec"]


def _normals(seed: int | None, count: int) -> list[float]:
    """The server's own draws for this seed, as the graph takes them."""
    from statistics import NormalDist  # slow to import

    drawn = hashlib.shake_128(b"%d" % (secrets.randbits(63) if seed is None else seed))
    numbers = struct.unpack(f"<{count}I", drawn.digest(4 * count))
    return [NormalDist().inv_cdf((number + 0.5) / 2**32) for number in numbers]


def _choice_counts(space: Space, binned: bool) -> list[int]:
    """For each discrete part of the graph. A Box that was cut into bins offers none to mask."""
    import numpy as np

    if "spaces" in space:
        return [count for part in parts(space).values() for count in _choice_counts(part, binned)]
    if "start" in space:
        return np.ravel(_sizes(space)).tolist()
    return ([2] if space["type"] == "MultiBinary" else [0] * binned) * math.prod(space["shape"])


def _checked(mask: list[Any], counts: list[int]) -> list[Any]:
    if not 0 < len(mask) == sum(counts) or not {*mask} <= {0, 1}:
        raise Error("invalid_request", f"action_mask: expected {sum(counts)} flags, each 0 or 1")
    rest = iter(mask)
    if not all(sum(islice(rest, count)) for count in counts if count):
        raise Error("invalid_request", "action_mask: it allows no action")
    return mask


def _nested(space: Space, numbers: Iterator[Any]) -> Any:
    """An action as in JSON, from the graph's row of numbers."""
    if "labels" in space:
        return space["labels"][int(next(numbers))]
    if "spaces" not in space:
        return array(space, [*islice(numbers, math.prod(space.get("shape", ())))]).tolist()
    found = {str(key): _nested(part, numbers) for key, part in parts(space).items()}
    return found if space["type"] == "Dict" else list(found.values())

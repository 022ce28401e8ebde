"""Job files and `--set` values, as people write them."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from core.common.errors import InvalidError
from core.common.names import put, unique

EnvSettings = Annotated[
    list[str] | None,
    typer.Option("--env-set", metavar="NAME=VALUE", help="One of the environment's settings."),
]


class _Loader(yaml.SafeLoader):
    """YAML with JSON's few types. In stock YAML, `1e6` is text, `010` is 8 and `no` is false."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InvalidError(f"line {key.start_mark.line + 1}: '{key.value}' is given twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"null|~|",
    "bool": r"true|false",
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$", re.I), None
    )
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value.replace("_", "")))


def parse(text: str | bytes, source: str) -> Any:
    try:
        try:
            # JSON is not quite YAML: it may be indented with tabs.
            return json.loads(text, object_pairs_hook=unique)
        except json.JSONDecodeError:
            return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidError(f"{source}: {error}") from None


def read_file(path: Path) -> dict[str, Any]:
    data = parse(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes(), str(path))
    if not isinstance(data, dict):
        raise InvalidError(
            f"{path}: expected a job, with `algorithm` and `env`, or a study, with `job`"
        )
    return data


def assignments(pairs: list[str], option: str) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`."""
    found: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InvalidError(f"{option} {pair}: expected NAME=VALUE")
        put(found, name, parse(value, f"{option} {name}"))
    return found

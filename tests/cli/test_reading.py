import json

import pytest

from cli.reading import assignments, read_file
from core.algorithms import parse_job
from core.common.errors import InvalidError

CLEAN = {
    "algorithm": "udrl",
    "env": "CartPole-v1",
    "name": "no",
    "params": {"total_steps": 1000000},
}
YAML = "algorithm: udrl\nenv: CartPole-v1\nname: no\nparams:\n  total_steps: 1e6\n"
JSON = json.dumps(CLEAN, indent="\t").replace("1000000", "1e6")


@pytest.mark.parametrize(
    "text",
    [
        YAML,
        JSON,
        YAML.replace("1e6", "1_000_000"),
        f"\n# a note\n{YAML}\n\n",
        YAML.replace("algorithm: udrl", "Algorithm: UDRL"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_files_as_people_save_them_give_the_clean_job(tmp_path, text, encoding, line_end):
    file = tmp_path / "job.txt"
    file.write_text(text, encoding, newline=line_end)
    assert parse_job(read_file(file)) == parse_job(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "expected a job"),
        (b"seed: 1\nseed: 2\n", "line 2: 'seed' is given twice"),
        (b'{"seed": 1, "seed": 2}', "given twice"),
        (b"a: [1\nb: 2", "line 2"),
        (b"name: caf\xe9", "utf-8"),
        (b"a: !!python/name:os.getcwd", "could not determine a constructor"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    file = tmp_path / "job.yaml"
    file.write_bytes(content)
    with pytest.raises(InvalidError, match=f"(?s)job.yaml: .*{cause}"):
        read_file(file)


def test_assignments_nest_and_take_json_or_plain_words():
    pairs = ["teachers=[none, back:6]", "student.preset=classic", "Student.clip = 0.1", "units=010"]
    assert assignments(pairs, "--set") == {
        "teachers": ["none", "back:6"],
        "student": {"preset": "classic", "clip": 0.1},
        "units": 10,
    }

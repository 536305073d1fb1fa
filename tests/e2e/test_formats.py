"""What users have stored, and built, keeps working; and the schemas describe it."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import BUILD, OOM_ERROR, ROOT, torchrun

V1 = ROOT / "tests/formats/v1"


def schema(name):
    return json.loads((ROOT / f"configs/schemas/{name}.schema.json").read_text())


def read_yaml(text):
    """YAML 1.1 takes the key `on` for a boolean."""
    return {"on" if key is True else key: value for key, value in yaml.safe_load(text).items()}


def closed(part):
    """The published schema lets later releases add fields; ours must all be described."""
    if isinstance(part, dict):
        part = {key: closed(value) for key, value in part.items()}
        return {**part, "additionalProperties": False} if "properties" in part else part
    return [closed(item) for item in part] if isinstance(part, list) else part


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_real_reports_fit_the_schema(box):
    box.write("log", OOM_ERROR)
    reports = [
        box.run(torchrun("killed_rank.py")).report,
        box.run("true").report,
        json.loads((V1 / "report.json").read_text()),
    ]
    for report in [*reports, json.loads(box.gpurun("diagnose", "--json", "log").out)]:
        jsonschema.validate(report, closed(schema("report")))


def test_real_policies_and_rules_fit_their_schemas(box):
    policies = [
        *ROOT.glob("configs/policies/*.yaml"),
        ROOT / "configs/slurm/gpurun.yaml",
        ROOT / "examples/gpurun.yaml",
        V1 / "policy.yaml",
    ]
    shown = read_yaml(box.gpurun("policy", "show").out)
    for policy in [shown, *(read_yaml(path.read_text()) for path in policies)]:
        jsonschema.validate(policy, schema("policy"))
    assert set(schema("policy")["properties"]) == {*shown, "policy", "plugins"}
    for path in [*ROOT.glob("configs/rules/*.yaml"), ROOT / "examples/site_rules.yaml", V1 / "rules.yaml"]:
        jsonschema.validate(read_yaml(path.read_text()), schema("rules"))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("policy", "max-atempts: 2"),
        ("policy", "grace: soon"),
        ("policy", "on: [{action: kill}]"),
        ("rules", "rules: [{cause: a.b}]"),
    ],
)
def test_gpurun_and_the_schemas_refuse_alike(box, kind, text):
    assert box.gpurun(f"--{kind}", box.write("given.yaml", text), "true").status == 125
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(read_yaml(text), schema(kind))


def test_a_report_of_format_1_opens_whole(box):
    stored = (V1 / "report.json").read_text()
    box.write(f".local/state/gpurun/runs/{json.loads(stored)['id']}.json", stored)
    assert holds(json.loads(box.gpurun("report", "--json").out), json.loads(stored))


def test_a_policy_and_rules_of_format_1_open_whole(box):
    result = box.gpurun("--policy", V1 / "policy.yaml", "policy", "show")
    lines = (V1 / "policy.yaml").read_text().splitlines()
    taken = {int(number) for number in re.findall(r"policy.yaml:(\d+)", result.out)}
    assert {lines[number - 1] for number in set(range(1, len(lines) + 1)) - taken} == {
        lines[0],
        "version: 1",
        "on:",
    }

    box.write("log", "mirror west is down")
    cause = json.loads(box.gpurun("diagnose", "--json", "--rules", V1 / "rules.yaml", "log").out)["cause"]
    assert (cause["summary"], cause["notes"], cause["advice"]) == (
        "the mirror west is down",
        ["a note"],
        ["wait"],
    )
    assert [fix["env"] for fix in cause["corrections"]] == [
        {"MIRROR": "not-west", "CACHE": None},
        {"OPTIONS": "retries:9"},
    ]


def test_a_plugin_of_abi_1_works_whole(box):
    job = '[ "$OLD_FIX" = 1 ] || { echo "[rank2]: old disk fault"; exit 1; }'
    result = box.run(job, "--plugin", BUILD / "tests/abi_1.so", "--allow", "old-fix", "--restartable")
    assert (result.status, result.corrections) == (0, ["old-fix"])
    expected = {
        "id": "site.old",
        "summary": "[rank2]: old disk fault|0|2|a=disk|1",
        "rank": 5,
        "host": "host",
        "frame": "frame",
    }
    assert holds(result.cause, {**expected, "notes": ["note"], "details": ["detail"], "advice": ["advice"]})
    assert holds(
        result.cause["corrections"],
        [{"class": "slower", "from": "from", "to": "to", "description": "the old fix"}],
    )

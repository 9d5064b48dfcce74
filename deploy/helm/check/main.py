"""Installs the chart as docs/kubernetes.md says, and checks what the page promises."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from control_plane import start_control_plane
from machine import Machine, free_port, until
from pods import Pod, run_pods, wait_for_pods

ROOT = Path(__file__).resolve().parents[3]
PAGE = (ROOT / "docs/kubernetes.md").read_text()
_, INSTALL, MAKE_TOKEN = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
EXAMPLES = dict(zip(["values", "outside", "scale"], re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL), strict=True))
CHART = "deploy/helm/jetjob"
RENDER = f"helm template jetjob {CHART} -n jetjob -f values.yaml"
# Each with what the refusal must name.
WRONG = {
    "image=": "image is not set",
    "admin.plainHttp=false": "admin.tlsSecret",
    "admin.tlsSecret=both": "admin.plainHttp",
    "admin.replica=2": "replica",
    "nats.replicas=2": "replicas",
    "executors.billing.allowScripts=false": "nothing to run",
    "executors.billing.env.JETJOB_GRACE=1h": "JETJOB_GRACE",
    "executors.billing.app=admin": "cannot be named admin",
    "executors.billing.maxReplicas=5": "prometheusUrl",
}


def check_templates(machine: Machine) -> None:
    for example in EXAMPLES:
        machine.run(f"helm lint --strict {CHART} -f values.yaml -f {example}.yaml")
    for value, cause in WRONG.items():
        refusal = machine.attempt(f"{RENDER} --set {value}")
        assert refusal.returncode != 0, value
        assert cause in refusal.stderr, (value, refusal.stderr)

    rendered = machine.run(f"{RENDER} --set 'nats.apps={{demo}}'")
    rules = [line.strip() for line in (ROOT / "nats/apps.conf").read_text().splitlines()]
    ours = [re.sub(r'account: "(\w+)"', r"account: \1", line.strip()) for line in rendered.splitlines()]
    differing = {line for line in set(rules) ^ set(ours) if re.search(r'\{(service|stream): ("|\{account)', line)}
    assert not differing, f"the chart's accounts differ from nats/apps.conf: {differing}"
    assert f"nats:{(ROOT / 'nats/VERSION').read_text().strip()}-" in rendered


def apply(machine: Machine, name: str, **fields: object) -> None:
    (machine.work / "job.json").write_text(json.dumps({"app": "billing", "name": name, **fields}))
    machine.run("jetjob apply -f job.json")


def wait_for_run(machine: Machine, job: str, status: str) -> Any:
    listed = f"jetjob run list billing/{job} --status {status} --json"
    return until(f"{job} to be {status}", lambda: json.loads(machine.run(listed)))[0]


def stop(pod: Pod) -> None:
    pod.process.terminate()
    assert pod.process.wait(pod.spec["terminationGracePeriodSeconds"]) == 0


def check_first_example(machine: Machine) -> dict[str, Pod]:
    """Returns its pods, with the executors stopped."""
    enforce = "kubectl label namespace jetjob pod-security.kubernetes.io/enforce=restricted"
    machine.run(INSTALL.replace("\n", f"\n{enforce}\n", 1))
    pods = run_pods(machine, "jetjob", 7)
    admin, executors = pods["jetjob-admin-0"], [pods[f"jetjob-executor-billing-{n}"] for n in range(2)]
    budgets = "kubectl -n jetjob get pdb -o jsonpath='{.items[*].status.expectedPods}'"
    until("the disruption budgets to count their pods", lambda: machine.run(budgets) == "2 2 3")
    assert (executors[0].env["JETJOB_GRACE"], executors[0].spec["terminationGracePeriodSeconds"]) == ("120s", 135)
    for key in ("JETJOB_ROOT_TOKEN", "JETJOB_NATS_PASSWORD"):
        assert admin.env[key] not in executors[0].env.values(), f"an executor has the admins' {key}"

    machine.env |= {"JETJOB_URL": f"http://{admin.address('api')}", "JETJOB_TOKEN": admin.env["JETJOB_ROOT_TOKEN"]}
    apply(machine, "held", script={"language": "shell", "source": "until [ -e go ]; do sleep 0.2; done"})
    machine.run("jetjob job run billing/held")
    wait_for_run(machine, "held", "running")
    check_scaling(machine, [admin, pods["jetjob-admin-1"]])

    for executor in executors:
        executor.process.terminate()
    until("the idle executor to end", lambda: any(it.process.poll() == 0 for it in executors))
    machine.run("touch go")
    assert len(wait_for_run(machine, "held", "succeeded")["attempts"]) == 1
    assert [it.process.wait(15) for it in executors] == [0, 0]
    return pods


def check_scaling(machine: Machine, admins: list[Pod]) -> None:
    """One run is running. With two more that wait, KEDA's query must give 3."""
    machine.run(f"jetjob job run billing/held\njetjob job run billing/held\n{MAKE_TOKEN}")
    machine.run("kubectl -n jetjob get secret jetjob-metrics -o jsonpath='{.data.token}' | base64 -d >token")
    targets = {"targets": [admin.address("api") for admin in admins], "labels": {"namespace": "jetjob"}}
    scrape = {"job_name": "jetjob", "scrape_interval": "1s", "static_configs": [targets]}
    config = {"scrape_configs": [scrape | {"authorization": {"credentials_file": "token"}}]}
    (machine.work / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file prometheus.yml --storage.tsdb.path prometheus --web.listen-address {address}"
    machine.start("prometheus", ["prometheus", *flags.split()])
    query = machine.run(f"{RENDER} -f scale.yaml").split("query: >-")[1].split("threshold:")[0]
    (machine.work / "query").write_text(query)
    ask = f"curl -fsS http://{address}/api/v1/query --data-urlencode query@query"
    until("KEDA's query to give 3", lambda: '"3"]' in machine.attempt(ask).stdout)
    machine.run("jetjob run kill --all --status waiting")


def check_own_nats(machine: Machine, first: dict[str, Pod]) -> None:
    admin, executor = first["jetjob-admin-0"].env, first["jetjob-executor-billing-0"].env
    machine.run(f"""
        kubectl create namespace second
        kubectl label namespace second pod-security.kubernetes.io/enforce=restricted
        openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=admin \\
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
        kubectl -n second create secret tls admin-tls --cert tls.crt --key tls.key
        secret() {{ kubectl -n second create secret generic "$1" $(printf -- '--from-literal %s ' "${{@:2}}"); }}
        secret jetjob root-token={admin["JETJOB_ROOT_TOKEN"]}
        secret nats-admin JETJOB_NATS_USER=admin JETJOB_NATS_PASSWORD={admin["JETJOB_NATS_PASSWORD"]}
        secret nats-billing JETJOB_NATS_USER=billing JETJOB_NATS_PASSWORD={executor["JETJOB_NATS_PASSWORD"]}
        secret billing-secrets DB_PASSWORD=only-for-this-check
        helm install second {CHART} -n second -f deploy/helm/check/own-nats.yaml""")
    pods = run_pods(machine, "second", 2)
    machine.env |= {"JETJOB_URL": f"https://{pods['second-admin-0'].address('api')}", "JETJOB_CA": "tls.crt"}
    apply(machine, "greet", handler="greet")
    assert "costs $(JETJOB_APP) $5" in machine.run("jetjob job run billing/greet --wait")
    apply(machine, "leak", handler="leak", secrets=["DB_PASSWORD"])
    assert "succeeded: ***" in machine.run("jetjob job run billing/leak --wait")

    apply(machine, "long", handler="sleep")
    machine.run("jetjob job run billing/long")
    wait_for_run(machine, "long", "running")
    stop(pods["second-executor-commands-0"])
    assert wait_for_run(machine, "long", "failed")["reason"]["code"] == "interrupted"
    stop(pods["second-admin-0"])


def check_upgrades(machine: Machine) -> None:
    upgrade = f"helm upgrade jetjob {CHART} -n jetjob -f values.yaml"
    machine.run(f"{upgrade} --set executors.shop.allowScripts=true --set nats.replicas=5")
    wait_for_pods(machine, "jetjob", 11)
    machine.run(f"{upgrade} -f outside.yaml")
    if crds := os.environ.get("CRDS"):
        machine.run(f"kubectl create -f '{Path(crds).resolve()}'\nkubectl wait crd --all --for condition=Established")
        machine.run(f"{RENDER} -f scale.yaml | kubectl apply --dry-run=server --validate=strict -f -")
        machine.run(f"{upgrade} -f scale.yaml")
    else:
        print("skipped: the schemas of ServiceMonitor and ScaledObject, for lack of CRDS")


def main() -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("JETJOB_", "HELM_", "KUBE"))}
    with tempfile.TemporaryDirectory() as work, Machine(Path(work), env | {"no_proxy": "127.0.0.1"}) as machine:
        (machine.work / "deploy").symlink_to(ROOT / "deploy")
        for name, text in EXAMPLES.items():
            (machine.work / f"{name}.yaml").write_text(text)
        # Dev finds or installs nats-server, and says where it is.
        found = machine.attempt("jetjob dev --listen 127.0.0.1:0 --data-dir dev --no-examples --for 1ms").stderr
        (nats_server,) = re.findall(r"^using nats-server .*?: (/.*)$", found, re.MULTILINE)
        machine.env["PATH"] += f":{Path(nats_server).parent}"

        start_control_plane(machine)
        check_templates(machine)
        check_own_nats(machine, check_first_example(machine))
        check_upgrades(machine)
    print("passed: the chart installs, and its pods' commands run jobs")


main()

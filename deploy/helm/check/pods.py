"""Runs the command of each pod as a local process, with the variables and files that a node would give it."""

import base64
import json
import re
from collections import defaultdict
from typing import Any

from machine import Machine, free_port, until

# By the namespace and name of a pod, and its own port.
PORTS: dict[tuple[str, str, str], int] = defaultdict(free_port)


class Pod:
    def __init__(self, machine: Machine, document: dict[str, Any]) -> None:
        self.machine, self.spec = machine, document["spec"]
        self.name, self.namespace = document["metadata"]["name"], document["metadata"]["namespace"]
        (self.container,) = self.spec["containers"]
        self.root = machine.work / self.namespace / self.name
        self._mount()
        self.env = self._variables()
        # The host's name and the image give these.
        base = {"PATH": machine.env["PATH"], "HOME": self._local("/data"), "JETJOB_NAME": self.name}
        command = [self._local(word) for word in self.container["command"]]
        self.process = machine.start(f"{self.namespace}.{self.name}", command, base | self.env)

    def address(self, port: str) -> str:
        (number,) = (it["containerPort"] for it in self.container["ports"] if it["name"] == port)
        return self._local(f"127.0.0.1:{number}")

    def wait_for_probes(self) -> None:
        for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
            if probe := self.container.get(kind):
                if get := probe.get("httpGet"):
                    url = f"{get['scheme']}://{self.address(get['port'])}{get['path']}"
                else:
                    url = self._local(probe["exec"]["command"][-1])
                # A node does not check certificates either.
                until(f"the {kind} of {self.name}", lambda url=url: self.machine.works(f"curl -fk -m 5 '{url}'"))

    def _local(self, text: str) -> str:
        """The text, with paths and addresses that work on this machine."""

        def address(match: re.Match[str]) -> str:
            key = (match["namespace"] or self.namespace, match["pod"] or self.name, match["port"])
            return f"127.0.0.1:{PORTS[key]}"

        host = r"0\.0\.0\.0|127\.0\.0\.1|(?P<pod>[\w-]+)\.[\w-]+\.(?P<namespace>[\w-]+)\.svc"
        text = re.sub(rf"(?:{host}):(?P<port>\d+)", address, text)
        return re.sub(r'(?:^|(?<="))(?=/data\b|/etc/jetjob/)', str(self.root), text)

    def _read(self, kind: str, name: str) -> dict[str, str]:
        data = json.loads(self.machine.run(f"kubectl -n {self.namespace} get {kind} {name} -o json"))["data"]
        return {key: base64.b64decode(value).decode() if kind == "secret" else value for key, value in data.items()}

    def _mount(self) -> None:
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            volume, files = volumes[mount["name"]], {}
            if "secret" in volume:
                files = self._read("secret", volume["secret"]["secretName"])
            elif "configMap" in volume:
                files = self._read("configmap", volume["configMap"]["name"])
            # A node links each file through ..data, so that it can change all at once.
            directory = self.root / mount["mountPath"].lstrip("/")
            (directory / "..data").mkdir(parents=True)
            for name, text in files.items():
                (directory / "..data" / name).write_text(self._local(text))
                (directory / name).symlink_to(f"..data/{name}")

    def _variables(self) -> dict[str, str]:
        env: dict[str, str] = {}
        for source in self.container.get("envFrom", []):
            env |= self._read("secret", source["secretRef"]["name"])
        for variable in self.container["env"]:
            source = variable.get("valueFrom", {})
            if secret := source.get("secretKeyRef"):
                value = self._read("secret", secret["name"])[secret["key"]]
            elif source:
                value = {"metadata.name": self.name}[source["fieldRef"]["fieldPath"]]
            else:
                value = re.sub(r"\$\$|\$\((\w+)\)", lambda it: env[it[1]] if it[1] else "$", variable["value"])
            env[variable["name"]] = value
        return {name: self._local(value) for name, value in env.items()}


def wait_for_pods(machine: Machine, namespace: str, count: int) -> list[dict[str, Any]]:
    def made() -> list[dict[str, Any]] | None:
        documents = json.loads(machine.run(f"kubectl -n {namespace} get pods -o json"))["items"]
        return documents if len(documents) == count else None

    return until(f"{count} pods in {namespace}", made)


def run_pods(machine: Machine, namespace: str, count: int) -> dict[str, Pod]:
    pods = [Pod(machine, document) for document in wait_for_pods(machine, namespace, count)]
    for pod in pods:
        pod.wait_for_probes()
    return {pod.name: pod for pod in pods}

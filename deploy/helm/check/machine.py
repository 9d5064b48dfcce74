"""Commands, servers and waiting, in one temporary directory."""

import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

PATIENCE = 180
T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def until(what: str, check: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := check()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.5)
    return found


class Machine(ExitStack):
    """Ends the servers that it started. After a failure, it shows their last lines."""

    def __init__(self, work: Path, env: dict[str, str]) -> None:
        super().__init__()
        self.work, self.env = work, env

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        command = ["bash", "-euo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.work, env=self.env, capture_output=True, text=True, timeout=PATIENCE)

    def works(self, script: str) -> bool:
        return self.attempt(script).returncode == 0

    def run(self, script: str) -> str:
        done = self.attempt(script)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start(self, name: str, command: list[str], env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        log = self.work / f"{name}.log"
        with log.open("ab") as output:
            process = subprocess.Popen(command, cwd=self.work, env=env or self.env, stdout=output, stderr=output)

        def end(failure: type[BaseException] | None, *_: object) -> None:
            process.kill()
            process.wait()
            if failure:
                print(f"---- {name}", *log.read_text().splitlines()[-8:], sep="\n")

        self.push(end)
        return process

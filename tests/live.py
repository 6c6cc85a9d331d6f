"""Real Planner processes, for tests and benchmarks that need a server they can talk to and kill."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2

ROOT = Path(__file__).resolve().parents[1]
#: TEST_COMMAND puts an installed `planner` in the checkout's place.
COMMAND = [installed] if (installed := os.environ.get("TEST_COMMAND")) else [sys.executable, ROOT / "manage.py"]
_INHERITED = ("PLANNER_", "OPENAI_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE", "OTEL_", "EMAIL_URL")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=60):
    """Wait for another process: give the first true value of `look()`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Server:
    """An installation in `home`. `with Server(home) as server:` runs `planner serve`; `spawn` starts any role.

    `env` adds settings. `api` is a client for /api/v1/ with the token of `admin`, who may approve.
    """

    def __init__(self, home, **env):
        self.home, self.port = Path(home), free_port()
        self.home.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
        self.env |= {
            "PLANNER_HOME": str(home),
            "PLANNER_TOOL_MODULES": "tests.tools",
            "PLANNER_PRIVATE_HOSTS": "127.0.0.1",
        }
        self.env |= env
        self.processes, self.logs, self._api = [], {}, None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def planner(self, *words, check=True, input=None):
        """Run a command to its end."""
        command = [*COMMAND, *map(str, words)]
        done = subprocess.run(command, env=self.env, cwd=self.home, input=input or "", capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def spawn(self, role):
        """Start `serve`, `web`, `worker` or `beat`, and wait until it is ready."""
        words, log = (
            [role, *(["--port", str(self.port)] if role in ("serve", "web") else [])],
            self.home / f"{len(self.logs)}-{role}.log",
        )
        with log.open("w") as file:
            command = [*COMMAND, *words]
            process = subprocess.Popen(
                command, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        self.processes.append(process)
        self.logs[process] = log
        eventually(
            lambda: process.poll() is not None or "is ready" in self.log(process) or "is at" in self.log(process)
        )
        assert process.poll() is None, self.log(process)
        return process

    def start(self):
        self.process = self.spawn("serve")
        eventually(lambda: httpx2.get(f"{self.url}/healthz", timeout=30).is_success)

    def log(self, process=None):
        return self.logs[process or self.process].read_text()

    def kill(self, process=None):
        self.stop(process, signal.SIGKILL)

    def stop(self, process=None, number=signal.SIGTERM):
        process = process or self.process
        process.send_signal(number)
        return process.wait(60)

    def close(self):
        for process in self.processes:
            self.kill(process)
        if self._api:
            self._api.close()

    @property
    def api(self):
        if self._api is None:
            self.planner("adduser", "admin", "--role", "admin")
            self.use_token(self.planner("token", "admin", "--can-approve").stdout.strip())
        return self._api

    def use_token(self, token):
        self.token, headers = token, {"Authorization": f"Bearer {token}"}
        self._api = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=130)

    def get(self, path, **params):
        reply = self.api.get(path, params=params or None)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path, **body):
        reply = self.api.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def approved(self, *steps, **fields):
        """Make and approve a plan, and give its id."""
        plan = self.post("plans/", spec={"goal": "A test", "steps": list(steps), **fields})
        self.post(f"plans/{plan['id']}/approve/", version=1)
        return plan["id"]

    def run(self, *steps, **fields):
        """Start a run of a new plan, and give its id."""
        return self.post(f"plans/{self.approved(*steps, **fields)}/runs/")["id"]

    def settled(self, run_id):
        return self.get(f"runs/{run_id}/", wait=60)

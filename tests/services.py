"""Throw-away PostgreSQL and Redis servers on loopback.

`python -m tests.services COMMAND…` runs a command with the tests pointed at a new PostgreSQL.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import redis

from tests.live import eventually, free_port


class Postgres:
    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="planner-postgres-"))
        self.url = f"postgresql://planner@127.0.0.1:{self.port}/postgres"
        # Debian keeps the server's programs off PATH, and PostgreSQL refuses to run as root.
        self.programs = (
            max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
        )
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self._run("initdb", "--username=planner", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def control(self, verb):
        """`start`, `stop` or `restart`; it stops as in a power cut."""
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=300"
        self._run("pg_ctl", verb, "--wait", "--mode=immediate", "--log", self.folder / "log", "-o", options)

    def new_database(self):
        name = f"planner_{uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def _run(self, program, *words):
        command = [self.programs / program, "-D", self.folder / "data", *words]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_redis():
    port = free_port()
    command = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: _listening(port))
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            process.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def empty(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def redis_url():
    with running_redis() as url:
        yield url


if __name__ == "__main__":
    with Postgres() as database:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": database.url}))

"""Real database servers, started on loopback for the tests."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy


def _program(name, *folders):
    if found := shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return Path(found).resolve()
    stop = pytest.fail if os.environ.get("TOWLINE_REQUIRE_DATABASES") else pytest.skip
    return stop(f"No {name} is installed, so the outbox is not tested on that server.")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def _server(url, prepare, start):
    """Each command may name its data folder as {data}. Neither server runs as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": log, "stderr": log}
        prepare, start = ([str(part).format(data=f"{folder}/data") for part in each] for each in (prepare, start))
        assert subprocess.run(prepare, check=False, **options).returncode == 0, Path(log.name).read_text()
        with subprocess.Popen(start, **options) as server:
            engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
            try:
                while not _answers(engine):
                    assert server.poll() is None, Path(log.name).read_text()
                    time.sleep(0.1)
                yield engine
            finally:
                server.send_signal(signal.SIGQUIT)


def _answers(engine):
    try:
        engine.connect().close()
    except sqlalchemy.exc.OperationalError:
        return False
    return True


def postgresql():
    initdb, port = _program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))), _free_port()
    return _server(
        f"postgresql+psycopg://towline@127.0.0.1:{port}/postgres",
        [initdb, "-D", "{data}", "-U", "towline", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
        [initdb.with_name("postgres"), "-D", "{data}", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"],
    )


def mariadb():
    """With the worst default for a relay: a reader sees what is not committed."""
    own, port = ["--no-defaults", "--datadir={data}"], _free_port()
    listening = ["--bind-address=127.0.0.1", f"--port={port}", "--socket={data}/socket"]
    return _server(
        f"mysql+pymysql://root@127.0.0.1:{port}/mysql",
        [_program("mariadb-install-db"), *own, "--auth-root-authentication-method=normal"],
        [_program("mariadbd", "/usr/sbin"), *own, *listening, "--transaction-isolation=READ-UNCOMMITTED"],
    )

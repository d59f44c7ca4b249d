"""A deployed folder, installed and run on loopback with Caddy's own certificates."""

import getpass
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from rightreason.app.deploy.bundle import deploy
from rightreason.app.deploy.doctor import doctor
from support.servers import wait_until
from support.survey.browser import free_port

STAND_INS = Path(__file__).with_name("stand_ins")
AUTHORITY = "caddy/pki/authorities/local/root.crt"


def path_with_caddy():
    """A PATH that has Caddy, which may lie beside this Python, and this Python as `python3`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if not shutil.which("caddy", path=path):
        pytest.skip("Caddy is not installed")
    return path


class Machine:
    """A pretended server under `root`. Only its paths, its user and systemd are not real."""

    def __init__(self, root):
        self.root, self.home, self.upload = root, root / "srv", root / "upload"
        self.port = free_port()
        self.url = f"https://localhost:{self.port}/"
        self.authority = self.home / "state" / AUTHORITY
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTHON")},
            "PATH": os.pathsep.join([str(STAND_INS), path_with_caddy()]),
            "STAND_IN_ROOT": str(root),
            "RIGHTREASON_WORKERS": "2",
            # Only what is imported gets compiled, which halves the time.
            "PIP_COMPILE": "0",
        }

    @property
    def tls(self):
        return ssl.create_default_context(cafile=self.authority)

    @property
    def journal(self):
        return (self.root / "journal").read_text(encoding="utf-8")

    @property
    def service(self):
        return psutil.Process(int((self.root / "running").read_text()))

    def run(self, *command, fails=False):
        result = subprocess.run(command, env=self.environment, capture_output=True, timeout=900)
        assert (result.returncode != 0) == fails, (result.stdout[-4000:], result.stderr)
        assert b"Traceback" not in result.stderr, result.stderr
        return result

    def copy(self, folder):
        """Deploy, and point the folder's scripts at `root`."""
        deploy(folder, f"localhost:{self.port}", self.upload)
        changes = {
            "/srv/rightreason": self.home,
            "/etc/systemd/system": self.root,
            "/usr/local/bin": self.root,
            "user=rightreason": f"user={getpass.getuser()}",
        }
        for name in ("install.sh", "rightreason.sh", "rightreason.service"):
            text = (self.upload / name).read_text(encoding="utf-8")
            for old, new in changes.items():
                text = text.replace(old, str(new))
            (self.upload / name).write_text(text, encoding="utf-8")

    def install(self, *options, fails=False):
        result = self.run("bash", self.upload / "install.sh", *options, fails=fails)
        return (result.stdout + result.stderr).decode()

    def rightreason(self, *arguments, fails=False):
        return self.run(self.root / "rightreason", *arguments, fails=fails)

    def stop(self):
        self.run("systemctl", "stop", "rightreason")


@contextmanager
def service(folder, home):
    """The deployed set-up from this environment, with nothing installed: its process and URL."""
    port = free_port()
    deploy(folder, f"localhost:{port}", home)
    command = [
        sys.executable,
        "-m",
        "rightreason.app.deploy.service",
        "study",
        "state",
        "Caddyfile",
    ]
    process = psutil.Popen(command, cwd=home, env=os.environ | {"PATH": path_with_caddy()})
    url, authority = f"https://localhost:{port}/", home / "state" / AUTHORITY
    try:
        wait_until(lambda: authority.exists() and doctor(url, ca_file=authority).ok)
        yield process, url, ssl.create_default_context(cafile=authority)
    finally:
        process.terminate()
        process.wait()

"""A rented server on loopback: a real sshd, whose mounts hide the laptop's folder from it.

Its /srv, /usr/local/bin and users are its own. systemd and apt are stand-ins, the service's user is
root by another name, and pip finds the libraries installed. It needs root, for the mounts. By hand:

    cd tests && python -m support.ssh_server SERVER_FOLDER LAPTOP_FOLDER
"""

import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import streamlit

from support.deployments import AUTHORITY, STAND_INS, path_with_caddy
from support.servers import LAUNCHER, wait_until
from support.survey.browser import free_port

DESTINATION = "root@localhost"
_MOUNTS = """
cd "$1"
mount -t tmpfs none "$2"
mount -t tmpfs none /run && mkdir -m 755 /run/sshd
cp -a /usr/local/bin/python* bin 2>/dev/null || true
for each in srv:/srv bin:/usr/local/bin units:/etc/systemd/system var:/var/tmp passwd:/etc/passwd
do mount --bind "${each%:*}" "${each#*:}"; done
exec "$3" -D -e -f "$1/sshd_config"
"""


class Line:
    """The network between the two. Whenever `cut(sent, received)` holds, a connection is dropped.

    Both counts are of that connection's bytes, as the laptop sees them.
    """

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.cuts = self._listener.getsockname()[1], 0
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self):
        self.cut = lambda sent, received: False

    def go_down(self):
        self.cut = lambda sent, received: True

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                laptop, _ = self._listener.accept()
                ends, counts = (laptop, socket.create_connection(self._target)), [0, 0]
                for way in (0, 1):
                    threading.Thread(
                        target=self._pass, args=(ends, counts, way), daemon=True
                    ).start()

    def _pass(self, ends, counts, way):
        with suppress(OSError):
            while data := ends[way].recv(4096):
                counts[way] += len(data)
                if self.cut(*counts):
                    self.cuts += 1
                    break
                ends[1 - way].sendall(data)
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        ends[way].close()


class SshServer:
    """`with SshServer(root, laptop) as server:`. Neither folder may lie in the other."""

    def __init__(self, root, laptop):
        self.root, self.laptop = Path(root).resolve(), Path(laptop).resolve()
        self.home = self.root / "srv/rightreason"
        self.domain = f"localhost:{free_port()}"
        self.url = f"https://{self.domain}/"
        self.authority = self.home / "state" / AUTHORITY
        self._port, self._keys = free_port(), self.laptop / ".ssh"
        self._program = shutil.which("sshd", path=f"{path_with_caddy()}:/usr/sbin")
        if not (self._program and shutil.which("ssh")) or os.geteuid():
            pytest.skip("This needs sshd, ssh and root")
        self.path = os.pathsep.join([str(self._keys / "bin"), os.environ["PATH"]])

    @property
    def tls(self):
        return ssl.create_default_context(cafile=self.authority)

    @property
    def journal(self):
        return (self.root / "units/journal").read_text(encoding="utf-8")

    def __enter__(self):
        self.line = Line(self._port)
        self._furnish()
        command = ("unshare", "--mount", "sh", "-ec", _MOUNTS, "sh")
        with (self.root / "sshd.log").open("wb") as log:
            self._sshd = psutil.Popen([*command, self.root, self.laptop, self._program], stderr=log)
        wait_until(lambda: self._sshd.poll() is not None or self._sshd.net_connections())
        assert self._sshd.poll() is None, (self.root / "sshd.log").read_text()
        return self

    def __exit__(self, *_):
        self.line.mend()
        try:
            self.there("systemctl stop rightreason")
        finally:
            self._sshd.terminate()
            self._sshd.wait()
            self.line.close()

    def here(self, *command, fails=False, typed=""):
        """Run a program on the laptop, from which the server's folder is hidden."""
        hiding = 'mount -t tmpfs none "$0" && exec "$@"'
        result = subprocess.run(
            ["unshare", "--mount", "sh", "-c", hiding, self.root, *map(str, command)],
            cwd=self.laptop,
            env=os.environ | {"PATH": self.path},
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert "Traceback" not in result.stdout, result.stdout
        assert (result.returncode != 0) == fails, result.stdout
        return result.stdout

    def rightreason(self, *arguments, **options):
        return self.here(*LAUNCHER, *arguments, **options)

    def there(self, line, *, fails=False):
        return self.here("ssh", DESTINATION, line, fails=fails)

    def _furnish(self):
        root, keys = self.root, self._keys
        for folder in (
            *(root / name for name in ("srv", "bin", "units", "var", "root")),
            keys / "bin",
        ):
            folder.mkdir(parents=True, exist_ok=True)
        for key in (root / "host_key", keys / "key"):
            if not key.exists():
                subprocess.run(
                    ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True
                )
        shutil.copy(keys / "key.pub", root / "authorized_keys")
        (keys / "known_hosts").write_text(f"server {(root / 'host_key.pub').read_text()}")
        (root / "passwd").write_text(
            f"root:*:0:0::{root}/root:/bin/bash\n"
            "rightreason:*:0:0::/srv/rightreason/state:/bin/false\n"
            "sshd:*:101:65534::/run/sshd:/bin/false\n"
        )
        variables = {
            "PATH": f"{STAND_INS}:{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
            "PYTHONPATH": Path(streamlit.__file__).parents[1],
            "PIP_NO_INDEX": 1,
            "PIP_COMPILE": 0,
            "STAND_IN_ROOT": "/etc/systemd/system",
            "RIGHTREASON_WORKERS": 1,
        }
        exports = (
            f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items()
        )
        # The tests' Python has a `rightreason` beside it, which a server's has not.
        command = 'rightreason() { /usr/local/bin/rightreason "$@"; }'
        # Some logins print, and a reply must be found all the same.
        (root / "root/.bashrc").write_text(f"{''.join(exports)}{command}\necho Welcome.\n")
        (root / "sshd_config").write_text(
            f'ListenAddress 127.0.0.1:{self._port}\nHostKey "{root}/host_key"\n'
            f'AuthorizedKeysFile "{root}/authorized_keys"\n'
            "PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\n"
            "DisableForwarding yes\n"
        )
        # Whatever name is typed leads here, and never to another machine.
        (keys / "config").write_text(
            f"HostName 127.0.0.1\nPort {self.line.port}\nHostKeyAlias server\nBatchMode yes\n"
            f'IdentityFile "{keys}/key"\nIdentitiesOnly yes\nIdentityAgent none\n'
            f'UserKnownHostsFile "{keys}/known_hosts"\n'
        )
        ssh = shlex.join((shutil.which("ssh"), "-F", str(keys / "config")))
        (keys / "bin/ssh").write_text(f'#!/bin/sh\nexec {ssh} "$@"\n')
        (keys / "bin/ssh").chmod(0o755)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with SshServer(*sys.argv[1:]) as server, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGUSR1, lambda *_: server.line.go_down())
        signal.signal(signal.SIGUSR2, lambda *_: server.line.mend())
        print(f"export PATH={shlex.quote(str(server.laptop / '.ssh/bin'))}:$PATH")
        print(f"# Deploy with: --domain {server.domain} --ssh {DESTINATION}")
        print(f"# Its certificate's authority will be {server.authority}")
        print(f"# Process {os.getpid()}: USR1 cuts ssh, USR2 mends it, TERM stops.", flush=True)
        threading.Event().wait()

"""The name under which a study is published."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from rightreason.study.errors import UserError

_NAME = re.compile(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]*[a-z0-9]")


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int | None = None

    @classmethod
    def parse(cls, typed: str) -> Self:
        """Read a domain, also as it is pasted from a browser: `https://Study.example.org/`."""
        refusal = UserError(
            f"'{typed}' is not a domain. Give the DNS name that points at the server, such as "
            "study.example.org, with no path. An IP address cannot get a certificate. To try "
            "things out on this machine, give localhost."
        )
        text = typed.strip()
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            host, port = (url.hostname or "").rstrip(".").encode("idna").decode(), url.port
        except ValueError:
            raise refusal from None
        named = host in ("localhost", "127.0.0.1") or _NAME.fullmatch(host)
        if not named or port == 0 or url.path.strip("/") or url.query or url.username:
            raise refusal
        return cls(host, None if port == 443 else port)

    @property
    def local(self) -> bool:
        return is_local(self.host)

    @property
    def url(self) -> str:
        return f"https://{self.host}{f':{self.port}' if self.port else ''}/"

"""Speaking to a survey as a browser does: HTTP, TLS and Streamlit's websocket."""

import json
import socket
import ssl
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

import certifi
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Origin

from rightreason.app.deploy.address import is_local
from rightreason.study.errors import UserError

UNREACHABLE = (OSError, HTTPException, WebSocketException)
PATIENCE_SECONDS = 20
_MOST_BYTES = 20 * 2**20


@dataclass(frozen=True, slots=True)
class Reply:
    url: str
    status: int
    media_type: str
    body: bytes


class Probe:
    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._aim_at(url.strip())
        try:
            self._tls = ssl.create_default_context(cafile=ca_file)
        except OSError:
            raise UserError(f"{ca_file} is not a certificate in PEM form.") from None
        if not ca_file:
            # Python on a Mac knows no authorities of its own.
            self._tls.load_verify_locations(certifi.where())
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({} if self.local else None),
            urllib.request.HTTPSHandler(context=self._tls),
        )

    def _aim_at(self, url: str) -> None:
        refusal = UserError(f"'{url}' is not a study's address, such as https://study.example.org/")
        try:
            parts = urlsplit(url if "://" in url else f"https://{url}")
            self._host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise refusal from None
        if parts.scheme not in ("http", "https") or not self._host or " " in url:
            raise refusal
        self.secure, self.local = parts.scheme == "https", is_local(self._host)
        usual = 443 if self.secure else 80
        self._port = port or usual
        host = f"[{self._host}]" if ":" in self._host else self._host
        self.origin = f"{parts.scheme}://{host}{'' if self._port == usual else f':{port}'}"
        self.url = f"{self.origin}{quote(parts.path.rstrip('/'), safe='/%')}/"

    def open_page(self) -> Reply:
        """Follow any redirect, and from then on ask where it led."""
        reply = self.get("")
        self._aim_at(reply.url)
        return reply

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        request = urllib.request.Request(self.url + path, headers=dict(headers or {}))
        try:
            response = self._opener.open(request, timeout=PATIENCE_SECONDS)
        except HTTPError as error:
            response = error
        with response:
            media_type = response.headers.get_content_type()
            return Reply(response.url, response.status, media_type, response.read(_MOST_BYTES))

    def certificate_dates(self) -> tuple[int, int]:
        with (
            socket.create_connection((self._host, self._port), PATIENCE_SECONDS) as plain,
            self._tls.wrap_socket(plain, server_hostname=self._host) as secured,
        ):
            certificate: Any = secured.getpeercert()
        start, end = (ssl.cert_time_to_seconds(certificate[k]) for k in ("notBefore", "notAfter"))
        return start, end

    def round_trip(self) -> float:
        """The seconds that the survey takes to say that it knows nobody by an empty token."""
        with connect(
            f"ws{self.url.removeprefix('http')}_stcore/stream",
            ssl=self._tls if self.secure else None,
            origin=Origin(self.origin),
            proxy=None if self.local else True,
            open_timeout=PATIENCE_SECONDS,
        ) as stream:
            stream.send(BackMsg(rerun_script=ClientState()).SerializeToString())
            message = json.dumps({"message": {"action": "show", "token": "", "id": "doctor"}})
            sent, widget = BackMsg(), _next_component(stream).id
            sent.rerun_script.widget_states.widgets.add(id=widget, json_value=message)
            started = time.monotonic()
            stream.send(sent.SerializeToString())
            while not _next_component(stream).bytes:
                pass
            return time.monotonic() - started


def _next_component(stream: ClientConnection) -> Any:
    while True:
        frame = stream.recv(PATIENCE_SECONDS, decode=False)
        element = ForwardMsg.FromString(frame).delta.new_element
        if element.HasField("bidi_component"):
            return element.bidi_component

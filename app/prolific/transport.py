"""Requests to Prolific. Only those that read are ever repeated, and no message holds the token."""

import os
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, ValidationError
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import ConnectTimeoutError

from rightreason.study.errors import UserError

TOKEN_VARIABLE, ADDRESS_VARIABLE = "PROLIFIC_TOKEN", "PROLIFIC_API_URL"
ADDRESS = "https://api.prolific.com/api/v1"
TIMEOUT_SECONDS, GLANCE_SECONDS = 60, 5
BACKOFF_SECONDS = 1.0
_REFUSALS = (400, 401, 402, 403, 404, 422, 429)

Model = TypeVar("Model", bound=BaseModel)


class ProlificError(UserError):
    def __init__(self, message: str, status: int | None = None, *, unsent: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.did_nothing = unsent or status in _REFUSALS
        """After any other failure, Prolific may have acted."""


class Transport:
    def __init__(self, *, patient: bool = True) -> None:
        self._timeout = TIMEOUT_SECONDS if patient else GLANCE_SECONDS
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self._token.isascii() and self._token.isprintable() and self._token):
            raise UserError(
                f"Put your Prolific API token in the environment variable {TOKEN_VARIABLE}. You "
                "can make one in Prolific's settings."
            )
        self._address = (os.environ.get(ADDRESS_VARIABLE) or ADDRESS).rstrip("/")
        self._session = requests.Session()
        # A proxy would read the token in a plain request.
        self._session.trust_env = not _is_local(self._address)
        # As `auth`, so that no .netrc replaces it.
        self._session.auth = self._sign
        retry = Retry(
            total=4 if patient else 0,
            other=0,
            allowed_methods=("GET",),
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self._session.mount(self._address, HTTPAdapter(max_retries=retry))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def send(self, method: str, path: str, body: Any = None, **query: Any) -> bytes:
        try:
            reply = self._session.request(
                method,
                self._address + path,
                params=query,
                json=body,
                timeout=self._timeout,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            cause = getattr(error.args[0], "reason", None) if error.args else None
            raise ProlificError(
                f"Prolific did not answer at {self._address} ({type(error).__name__}). Check the "
                "connection, and run the command again.",
                # It covers every failure to connect, and not only a slow one.
                unsent=isinstance(cause, ConnectTimeoutError),
            ) from None
        if reply.status_code >= 300:
            said = _explanation(reply).replace(self._token, "…")[:1000]
            hint = f" Check {TOKEN_VARIABLE}." if reply.status_code in (401, 403) else ""
            message = f"Prolific answered {reply.status_code} to {method} {path}: {said}{hint}"
            raise ProlificError(message, reply.status_code)
        return reply.content

    def fetch(
        self, shape: type[Model], method: str, path: str, body: Any = None, **query: Any
    ) -> Model:
        try:
            return shape.model_validate_json(self.send(method, path, body, **query))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) or "its body"
            raise ProlificError(
                f"Prolific's answer to {method} {path} is not as documented, in {where}. Its API "
                "may have changed: use its site, and `rightreason payments`."
            ) from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Token {self._token}"
        return request


def _is_local(address: str) -> bool:
    try:
        parts = urlsplit(address)
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        if parts.scheme == "https" or (parts.scheme == "http" and local):
            return local
    except ValueError:
        pass
    raise UserError(f"{ADDRESS_VARIABLE} must start with https://, unless it is on this machine.")


def _explanation(reply: requests.Response) -> str:
    try:
        body = reply.json()
    except ValueError:
        return f"{reply.reason}."
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = [body[key] for key in ("title", "message", "detail") if body.get(key)] or body
    return _flattened(body).rstrip(".") + "."


def _flattened(detail: object) -> str:
    if isinstance(detail, dict):
        return "; ".join(f"{name}: {_flattened(each)}" for name, each in detail.items())
    if isinstance(detail, list):
        return "; ".join(_flattened(each).rstrip(".") for each in detail)
    return "".join(filter(str.isprintable, str(detail)))

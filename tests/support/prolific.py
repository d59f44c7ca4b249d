"""A stand-in for Prolific's API on loopback, written from its documentation.

It pages submissions, answers errors in both documented shapes, carries out approvals and bonuses
only after a delay, and pays a bonus again on every repeat.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "token-for-the-mock-only"
FEE = 4 / 3
REQUIRED = (
    *("name", "description", "external_study_url", "prolific_id_option"),
    *("total_available_places", "estimated_completion_time", "reward", "completion_codes"),
)
MOVES = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "STOP"): "COMPLETED",
    ("SCHEDULED", "CANCEL_PUBLISH"): "UNPUBLISHED",
}


class Refused(Exception):
    def __init__(self, status, detail):
        self.status = status
        self.body = {"error": {"status": status, "error_code": 1, "title": "No", "detail": detail}}
        if status in (401, 404):
            self.body = {"message": "No", "detail": detail}


class HangUp(Exception):
    """Close the connection without a reply."""


class MockProlific:
    def __init__(self):
        self.studies, self.submissions, self.batches = {}, {}, {}
        self.currency = "GBP"
        self.requests, self.return_requests = [], []
        # Approvals take this many more requests. Bonuses wait for `pass_minutes`.
        self.approval_delay = 2
        self._approving, self._paying = [], []
        # Called with (method, path) around each request's effect. They may raise.
        self.before = self.after = lambda method, path: None
        self._server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def submit(self, participant, status="AWAITING REVIEW", code=None):
        name = f"s{len(self.submissions):04}"
        self.submissions[name] = {
            "id": name,
            "participant_id": participant,
            "status": status,
            "study_code": code,
            "return_requested": None,
            "bonus_payments": [],
        }
        return self.submissions[name]

    def pass_minutes(self):
        for batch in self._paying:
            for name, pence in self.batches[batch].items():
                self.submissions[name]["bonus_payments"].append(pence)
        self._paying = []

    def paid(self):
        rows = self.submissions.values()
        return {
            row["participant_id"]: row["bonus_payments"] for row in rows if row["bonus_payments"]
        }

    def answer(self, method, path, query, body, authorization):
        self.requests.append((method, path))
        if authorization != f"Token {TOKEN}":
            raise Refused(401, f"Invalid credentials: {authorization}")
        for due, names in self._approving:
            for name in names if due == len(self.requests) else ():
                self.submissions[name]["status"] = "APPROVED"
        self.before(method, path)
        for pattern, route in (
            (r"POST /studies/", self._create),
            (r"GET /studies/(\w+)/", lambda _, name: (200, self._study(name))),
            (r"PATCH /studies/(\w+)/", self._change),
            (r"POST /studies/(\w+)/transition/", self._transition),
            (r"POST /study-cost-calculator/", self._cost),
            (r"GET /projects/(\w+)/", lambda _, name: (200, {"id": name, "workspace": "w1"})),
            (r"GET /workspaces/w1/balance/", lambda _: (200, {"currency_code": self.currency})),
            (r"GET /submissions/", self._list),
            (r"GET /submissions/(\w+)/", self._detail),
            (r"POST /submissions/bulk-approve/", self._approve),
            (r"POST /submissions/(\w+)/request-return/", self._request_return),
            (r"POST /submissions/bonus-payments/", self._prepare),
            (r"POST /bulk-bonus-payments/(\w+)/pay/", self._pay),
        ):
            if match := re.fullmatch(pattern, f"{method} {path}"):
                reply = route(body or query, *match.groups())
                self.after(method, path)
                return reply
        raise Refused(404, "Not found.")

    def _study(self, name):
        if name not in self.studies:
            raise Refused(404, "Not found.")
        return self.studies[name]

    def _create(self, body):
        if missing := [key for key in REQUIRED if not body.get(key)]:
            raise Refused(400, {key: ["This field is required."] for key in missing})
        codes = [each["code"] for each in body["completion_codes"]]
        if len(set(codes)) < len(codes) or not isinstance(body["reward"], int):
            raise Refused(400, ["Codes must be unique.", "The reward is in whole cents."])
        name = f"study{len(self.requests)}"
        self.studies[name] = {"project": "p1"} | body | {"id": name, "status": "UNPUBLISHED"}
        return 201, self.studies[name]

    def _change(self, body, name):
        study = self._study(name)
        if study["status"] != "UNPUBLISHED":
            places = "total_available_places"
            if set(body) != {places} or body[places] < study[places]:
                raise Refused(400, "A published study's places can only rise.")
        study.update(body)
        return 200, study

    def _transition(self, body, name):
        study = self._study(name)
        if (study["status"], body["action"]) not in MOVES:
            raise Refused(400, f"Cannot {body['action']} a study that is {study['status']}.")
        study["status"] = MOVES[study["status"], body["action"]]
        return 200, study

    def _cost(self, body):
        return 200, {"total_cost": body["reward"] * body["total_available_places"] * FEE}

    def _list(self, query):
        self._study(query["study"])
        size, page = min(int(query.get("page_size", 20)), 100), int(query.get("page", 1))
        rows = [*self.submissions.values()]
        shown = rows[(page - 1) * size : page * size]
        if page > 1 and not shown:
            raise Refused(404, "Invalid page.")
        following = f"{self.url}/submissions/?page={page + 1}" if page * size < len(rows) else None
        shown = [{k: v for k, v in row.items() if k != "bonus_payments"} for row in shown]
        return 200, {"results": shown, "_links": {"next": {"href": following}}}

    def _detail(self, _, name):
        row = dict(self.submissions[name])
        row["participant"], row["entered_code"] = row.pop("participant_id"), row.pop("study_code")
        if not row["bonus_payments"]:
            del row["bonus_payments"]
        return 200, row

    def _approve(self, body):
        names = body["submission_ids"]
        if any(self.submissions[n]["status"] not in ("AWAITING REVIEW", "APPROVED") for n in names):
            raise Refused(400, "Only what awaits review can be approved.")
        self._approving.append((len(self.requests) + self.approval_delay + 1, names))
        return 200, "The request to bulk approve has been made successfully."

    def _request_return(self, body, name):
        row = self.submissions[name]
        row["return_requested"] = "2027-01-15T09:30:00Z"
        self.return_requests.append((row["participant_id"], *body["request_return_reasons"]))
        return 200, {"id": name}

    def _prepare(self, body):
        self._study(body["study_id"])
        lines = (line.split(",") for line in body["csv_bonuses"].splitlines())
        pence = {name: round(float(pounds) * 100) for name, pounds in lines}
        if not pence.keys() <= self.submissions.keys() or not all(pence.values()):
            raise Refused(400, "An id is not in this study, or an amount is zero.")
        name, amount = f"batch{len(self.batches)}", sum(pence.values())
        self.batches[name] = pence
        fees = {"fees": amount * (FEE - 1), "vat": 0, "total_amount": amount * FEE}
        return 201, {"id": name, "amount": amount, **fees}

    def _pay(self, _, name):
        self._paying.append(name)
        return 202, "Bonuses will be paid."


def _handler(mock):
    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            address = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            path, query = address.path.removeprefix("/api/v1"), dict(parse_qsl(address.query))
            try:
                token = self.headers.get("authorization")
                status, answer = mock.answer(self.command, path, query, body, token)
            except Refused as refusal:
                status, answer = refusal.status, refusal.body
            except HangUp:
                return
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST = do_PATCH = reply

        def log_message(self, *_):
            pass

    return Handler

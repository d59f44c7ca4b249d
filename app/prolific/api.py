"""The parts of Prolific's API that a study needs. It has no call that rejects anybody."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import count
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from rightreason.app.prolific.transport import ProlificError, Transport

PAGE_SIZE = 100
APPROVALS_AT_ONCE = 1000
BONUSES_AT_ONCE = 200

DRAFT = "UNPUBLISHED"
WAYS_TO_START = {DRAFT: "PUBLISH", "PAUSED": "START", "AWAITING REVIEW": "START"}
WAYS_TO_STOP = {
    "SCHEDULED": "CANCEL_PUBLISH",
    **dict.fromkeys(("PUBLISHING", "ACTIVE", "PAUSED"), "STOP"),
}

# Ids go into paths and into a list of payments.
Id = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]


class Code(BaseModel):
    code: str | None = None


class Listing(BaseModel):
    """What Prolific calls a study. Its money is in hundredths."""

    id: Id
    name: str
    status: str
    reward: Decimal
    total_available_places: int
    completion_codes: list[Code] = []
    project: Id | None = None
    workspace: Id | None = None
    """Undocumented here. The documented way to it is through the project."""


class Submission(BaseModel):
    id: Id
    participant_id: str | None
    status: str
    study_code: str | None = None
    return_requested: Any = None


class BonusBatch(BaseModel):
    id: Id
    total_amount: Decimal
    """With fees and VAT."""
    amount: Decimal | None = None


class Balance(BaseModel):
    currency_code: str


class _Project(BaseModel):
    workspace: Id | None = None


class _Page(BaseModel):
    results: list[Submission]
    links: dict[str, Any] | None = Field(None, alias="_links")


class _Cost(BaseModel):
    total_cost: Decimal


class _Paid(BaseModel):
    bonus_payments: list[Decimal] | None = None


def hundredths(amount: float | Decimal) -> int:
    return int((Decimal(str(amount)) * 100).to_integral_value(ROUND_HALF_UP))


def from_hundredths(amount: Decimal | int) -> Decimal:
    return (Decimal(amount) / 100).quantize(Decimal("0.01"), ROUND_HALF_UP)


class Prolific(Transport):
    def create(self, settings: Mapping[str, Any]) -> Listing:
        return self.fetch(Listing, "POST", "/studies/", settings)

    def listing(self, study: str) -> Listing:
        return self.fetch(Listing, "GET", f"/studies/{study}/")

    def change(self, study: str, settings: Mapping[str, Any]) -> Listing:
        return self.fetch(Listing, "PATCH", f"/studies/{study}/", settings)

    def transition(self, study: str, action: str) -> Listing:
        return self.fetch(Listing, "POST", f"/studies/{study}/transition/", {"action": action})

    def currency(self, listing: Listing) -> str | None:
        """The workspace's, if Prolific says which workspace it is."""
        workspace = listing.workspace
        if listing.project and not workspace:
            workspace = self.fetch(_Project, "GET", f"/projects/{listing.project}/").workspace
        if workspace is None:
            return None
        return self.fetch(Balance, "GET", f"/workspaces/{workspace}/balance/").currency_code

    def cost(self, listing: Listing, places: int) -> Decimal:
        """Of this many places, with fees and VAT."""
        body = {"reward": round(listing.reward), "total_available_places": places}
        return from_hundredths(
            self.fetch(_Cost, "POST", "/study-cost-calculator/", body).total_cost
        )

    def submissions(self, study: str) -> list[Submission]:
        listed: dict[str, Submission] = {}
        query = {"study": study, "page_size": PAGE_SIZE, "ordering": "started_at"}
        # Pages are counted here, so that no link in a reply can lead the token elsewhere.
        for number in count(1):
            try:
                page = self.fetch(_Page, "GET", "/submissions/", page=number, **query)
            except ProlificError as error:
                if error.status == 404 and number > 1:
                    break
                raise
            before = len(listed)
            listed |= {each.id: each for each in page.results}
            last = page.links is not None and not (page.links.get("next") or {}).get("href")
            if last or len(listed) == before:
                break
        return [*listed.values()]

    def bonus_paid(self, submission: str) -> Decimal:
        paid = self.fetch(_Paid, "GET", f"/submissions/{submission}/").bonus_payments
        return from_hundredths(sum(paid or ()))

    def approve(self, submissions: Sequence[str]) -> None:
        """Prolific does it in the background."""
        for at in range(0, len(submissions), APPROVALS_AT_ONCE):
            some = submissions[at : at + APPROVALS_AT_ONCE]
            self.send("POST", "/submissions/bulk-approve/", {"submission_ids": some})

    def request_return(self, submission: str, reason: str) -> None:
        body = {"request_return_reasons": [reason]}
        self.send("POST", f"/submissions/{submission}/request-return/", body)

    def prepare_bonuses(self, study: str, amounts: Mapping[str, Decimal]) -> BonusBatch:
        """Pays nothing. Unlike every other amount, these are sent in pounds or dollars."""
        lines = "\n".join(f"{submission},{amount:.2f}" for submission, amount in amounts.items())
        body = {"study_id": study, "csv_bonuses": lines}
        return self.fetch(BonusBatch, "POST", "/submissions/bonus-payments/", body)

    def pay(self, batch: BonusBatch) -> None:
        """Pays again each time that it is called."""
        self.send("POST", f"/bulk-bonus-payments/{batch.id}/pay/")

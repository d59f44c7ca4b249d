"""Problems with the recruiter."""

from urllib.parse import urlsplit

from rightreason.study.problem import Problem, Problems
from rightreason.study.spec.study import Study
from rightreason.study.text.words import PLACEHOLDER


def recruiter_problems(study: Study) -> Problems:
    recruiter = study.recruiter
    links = {f"exit_urls.{ending}": url for ending, url in recruiter.exit_urls.items()}
    links |= {"exit_url": recruiter.exit_url} if recruiter.exit_url else {}
    for part, url in links.items():
        if not _is_web_address(url):
            yield Problem(f"recruiter.{part}", "should be a whole link, starting with https://.")
        for name in sorted(set(PLACEHOLDER.findall(url)) - {"code", "id"}):
            yield Problem(
                f"recruiter.{part}", f"{{{name}}} is not filled in. Use {{code}} or {{id}}."
            )
    if recruiter.kind == "prolific" and "completed" not in recruiter.codes:
        message = "is missing. Copy the code from Prolific, or run `rightreason prolific draft`."
        yield Problem("recruiter.codes.completed", message)
    if recruiter.kind == "sona" and "{id}" not in (recruiter.exit_template("completed") or ""):
        message = "SONA needs its client-side completion link, ending in survey_code={id}."
        yield Problem("recruiter.exit_url", message)
    if recruiter.kind == "none" and recruiter.id_parameter:
        yield Problem("recruiter.id_parameter", 'needs a recruiter. Set kind = "generic".')
    for ending, code in recruiter.codes.items():
        if ending != "completed" and code == recruiter.codes.get("completed"):
            message = "is the code for finishing. Give this ending its own."
            yield Problem(f"recruiter.codes.{ending}", message)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return (
        parts.scheme in ("http", "https") and bool(parts.netloc) and not any(map(str.isspace, url))
    )

"""Fetching a checkpoint from a Hugging Face model repository."""

from pathlib import Path

from rightreason.study.errors import UserError


def download_checkpoint(repository: str, suffixes: tuple[str, ...]) -> Path:
    """The repository's one checkpoint, in the hub's own cache."""
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise UserError(
            f"There is no file at {repository}. To fetch it from Hugging Face instead, install "
            "rightreason's 'hub' extra."
        ) from error
    try:
        files = [name for name in hub.list_repo_files(repository) if "/" not in name]
        # The RL Zoo puts its logs in a second zip.
        found = [name for name in files if name.endswith(suffixes) and "metrics" not in name]
        if len(found) == 1:
            return Path(hub.hf_hub_download(repository, found[0]))
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        raise UserError(
            f"{repository} is not a file here, and Hugging Face did not supply it: {error}"
        ) from error
    raise UserError(
        f"{repository} must hold exactly one checkpoint, and has: {', '.join(found) or 'none'}. "
        "Download the one you want, and import that file."
    )

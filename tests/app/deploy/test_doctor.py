"""`doctor` before a real survey, and before one behind nginx as people get it wrong."""

import json

import pytest

from rightreason.app.deploy import doctor as doctoring
from rightreason.app.deploy.doctor import doctor
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from rightreason.study.manifest import load_manifest
from support.servers import Server, full_disk, nginx, wait_until
from support.studies import replication_study
from support.survey.browser import free_port

HOST = "proxy_set_header Host $http_host;"
UPGRADE = "proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(replication_study(tmp_path_factory.mktemp("doctor") / "study")) as server:
        yield server
        with Records.open(server.folder) as records:
            assert records.participants() == []


def failures(url):
    return {check.name: check.detail for check in doctor(url).checks if check.verdict == "failed"}


def test_a_plain_survey_passes_with_a_warning_about_tls(server, cli):
    said = json.loads(cli("doctor", f"{server.url}?PROLIFIC_PID=me", "--json").stdout)
    verdicts = {check["name"]: check["verdict"] for check in said["checks"]}
    assert said["ok"] and said["url"] == server.url and verdicts.pop("tls") == "warning"
    assert set(verdicts.values()) == {"ok"}


@pytest.mark.parametrize(
    ("settings", "beside", "check", "words"),
    [
        (HOST + UPGRADE, "", None, None),
        (HOST, "", "websocket", "pass websockets"),
        (UPGRADE, "", "websocket", "Host header"),
        (HOST + UPGRADE + 'proxy_set_header Range "";', "", "ranges", "Safari"),
        (HOST + UPGRADE, "location /s/clips/ {{ alias {}/clips/; }}", "key", "clips/manifest.json"),
        (HOST + UPGRADE, "location /s/static/ {{ return 404; }}", "scripts", "404"),
        (HOST + UPGRADE, "location /s/monitor/ {{ return 200 open; }}", "monitor", "Anybody"),
        (HOST + UPGRADE, "location = /s/ {{ return 200 welcome; }}", "page", "not a rightreason"),
    ],
)
def test_a_proxys_mistake_is_named(server, tmp_path, settings, beside, check, words):
    port = free_port()
    site = f"""server {{ listen 127.0.0.1:{port}; types {{ video/mp4 mp4; }}
        location /s/ {{ proxy_pass {server.url}; proxy_http_version 1.1; {settings} }}
        {beside.format(server.folder)} }}"""
    with nginx(tmp_path, site):
        failed = failures(f"http://127.0.0.1:{port}/s")
    assert list(failed) == ([check] if check else [])
    assert not check or words in failed[check]


def test_a_missing_clip_and_a_full_disk_are_found(server, monkeypatch):
    clip = server.folder / "clips" / next(iter(load_manifest(server.folder).clips))
    clip.rename(aside := clip.with_suffix(".aside"))
    assert "Missing or changed: 1 of" in failures(server.url)["clips"]
    aside.rename(clip)
    with full_disk(server):
        wait_until(lambda: "storage" in failures(server.url))
    for limit in ("LOW_DISK_BYTES", "FULL_DISK_BYTES"):
        monkeypatch.setattr(doctoring, limit, 2**62)
    assert "Free some space" in failures(server.url)["disk"]


def test_no_server_and_no_address_get_plain_words(server, cli):
    assert "TLS failed" in failures(f"127.0.0.1:{server.port}")["page"]
    assert "No proper answer" in cli("doctor", f"localhost:{free_port()}", fails=True).stdout
    for typed in ("", "ftp://localhost", "http://localhost:port", "my study"):
        with pytest.raises(UserError, match="not a study's address"):
            doctor(typed)
    with pytest.raises(UserError, match="not a certificate"):
        doctor(server.url, ca_file=server.folder / "study.toml")

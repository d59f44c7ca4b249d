"""A deployed folder on a pretended server: a fresh environment, real Caddy, TLS and a browser.

The tests share one installation, and run in order.
"""

import asyncio
import gzip
import json
import re
import shutil
import subprocess
from collections import Counter

import psutil
import pytest
from playwright.sync_api import expect

from rightreason.app.deploy.bundle import deploy
from rightreason.app.deploy.doctor import doctor
from rightreason.app.survey.assets import streamlit_script
from rightreason.db.backups import restore
from rightreason.db.home.record import Home
from rightreason.db.home.requests import COMMAND, FORMAT, MARK
from rightreason.db.reading.records import Records
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.deployments import Machine
from support.servers import fetch, wait_until
from support.studies import edit_study, fake_render, fill_gaps, replication_study
from support.survey.browser import chromium, free_port, new_page
from support.survey.client import Client, assert_ledgers_match, passing_labels
from support.survey.participant import take_survey


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home, changes = tmp_path_factory.mktemp("laptop"), {'kind = "none"': 'kind = "generic"'}
    return fill_gaps(replication_study(home / "my study", replace=changes, seconds=0.4))


@pytest.fixture(scope="module")
def machine(tmp_path_factory, folder):
    machine = Machine(tmp_path_factory.mktemp("server"))
    machine.copy(folder)
    try:
        machine.said = machine.install()
        yield machine
    finally:
        machine.stop()
    assert "Traceback" not in machine.journal, machine.journal


def client_of(machine, folder, seed):
    choose = passing_labels(load_study(folder))
    return Client(machine.url, f"?id=secret-{seed}", choose, seed, tls=machine.tls)


def get(machine, path, **headers):
    return fetch(machine.url + path, headers=headers, tls=machine.tls)


def workers(machine):
    return [child for child in machine.service.children() if "serve" in child.cmdline()]


def test_the_server_gets_no_torch_emulator_or_weights(machine):
    program = (machine.home / "program").resolve()
    files = [path for path in program.rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 600e6
    installed = {path.name for path in program.glob("lib/*/site-packages/*")}
    assert "streamlit" in installed
    assert not installed & {"torch", "ale_py", "gymnasium", "scipy", "cv2", "moviepy"}
    assert not [path for path in files if path.suffix == ".safetensors"]
    said = machine.rightreason("render", "study", fails=True).stderr.decode()
    assert "Run it on your own computer" in said


def test_doctor_finds_it_well_and_enrols_nobody(machine):
    diagnosis = doctor(f"{machine.url}?id=me", ca_file=machine.authority)
    assert {check.verdict for check in diagnosis.checks if check.name != "disk"} == {"ok"}
    untrusted = doctor(machine.url)
    assert not untrusted.ok and "refuse the TLS certificate" in untrusted.checks[0].detail
    with Records.open(machine.home / "study") as records:
        assert records.participants() == []


def test_caddy_serves_clips_and_scripts_and_nothing_else(machine, folder):
    clips = load_manifest(folder).clips
    for worker in (stopped := workers(machine)):
        worker.suspend()
    try:
        replies = {name: get(machine, f"clips/{name}") for name in clips}
        script = get(machine, streamlit_script(), **{"Accept-Encoding": "gzip"})
    finally:
        for worker in stopped:
            worker.resume()
    for name, reply in replies.items():
        assert reply.read() == (folder / "clips" / name).read_bytes()
        assert reply.headers["last-modified"] == "Sat, 01 Jan 2000 00:00:00 GMT"
        assert reply.headers["content-type"] == "video/mp4"
    assert script.headers["content-type"] == "text/javascript"
    assert b"import" in gzip.decompress(script.read())

    (machine.home / "study/clips/notes.mp4").write_bytes(b"in no manifest")
    names = ("", "manifest.json", "MANIFEST.JSON", "notes.mp4", "responses.db", "monitor-password")
    for place in (
        "clips/",
        "clips//",
        "clips/../../",
        "clips/..%2f..%2fstudy/clips/",
        "static/js/",
    ):
        for name in filter(lambda name: name or ".." not in place, names):
            assert get(machine, place + name).status == 404, place + name
    published = {path.name for path in (machine.home / "state/public/clips").iterdir()}
    assert published == clips.keys()


def test_a_browser_takes_the_study_and_the_monitor_needs_its_password(machine, folder):
    password = re.search(r"password (\S+)\)", machine.said)[1]
    assert get(machine, "monitor/").status == 401
    with chromium() as browser:
        page = new_page(browser, ignore_https_errors=True)
        page.goto(f"{machine.url}?id=browser")
        assert take_survey(page, choose=passing_labels(load_study(folder)))
        credentials = {"username": "me", "password": password}
        page = new_page(browser, ignore_https_errors=True, http_credentials=credentials)
        page.goto(f"{machine.url}monitor")
        expect(page.get_by_text("Completed").first).to_be_visible()
        # A library that the server lacks would show in the journal.
        for section in ("Checks", "Outcomes", "Log", "Clips"):
            page.get_by_text(section, exact=True).click()
            page.wait_for_timeout(300)
            expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
        shown = "media => media.some((each) => each.videoWidth || each.naturalWidth)"
        wait_until(lambda: page.locator("video, img").evaluate_all(shown))
        assert page.get_by_text("Explorer").count() == 0


def test_whatever_is_killed_comes_back_and_no_answer_is_lost(machine, folder):
    clients = [client_of(machine, folder, seed) for seed in range(6)]
    (caddy,) = [child for child in machine.service.children() if child.name() == "caddy"]

    async def walk():
        for client in clients:
            await client.start()
        for worker in workers(machine):
            assert sum(each.status == "ESTABLISHED" for each in worker.net_connections()) >= 2
        people = asyncio.gather(*(client.finish(pause=0.05) for client in clients))
        await asyncio.sleep(0.1)
        workers(machine)[0].kill()
        caddy.kill()
        await asyncio.wait_for(people, 600)

    asyncio.run(walk())
    assert all(client.resends for client in clients)
    assert_ledgers_match(machine.home / "study", clients)
    assert machine.journal.count("Starting it again") == 2
    assert "secret-" not in machine.journal and "remote_ip" not in machine.journal


def test_a_second_run_updates_the_study_and_keeps_the_answers(machine, folder):
    early = client_of(machine, folder, seed=10)
    asyncio.run(early.persist(action="show"))
    old_clips, old_title = set(load_manifest(folder).clips), load_study(folder).title
    edit_study(folder, {old_title: "A mended title"})
    fake_render(folder, seconds=0.6)
    machine.copy(folder)
    (machine.upload / "study/responses.db").write_bytes(b"from trying it out in this folder")
    said = machine.install()
    assert re.search(r"password \S+", said)[0] in machine.said and "Installing" not in said

    assert b"A mended title" in get(machine, "").read()
    for name in old_clips | set(load_manifest(folder).clips):
        assert get(machine, f"clips/{name}").status == 200
    early.socket = None
    asyncio.run(early.finish())
    assert_ledgers_match(machine.home / "study", [early])
    status = json.loads(machine.rightreason("status", "study", "--json").stdout)
    assert status["arms"] == {"all": {"started": 8, "completed": 8}}


def test_a_broken_upload_or_another_study_leaves_the_running_one_alone(machine, folder, tmp_path):
    service = machine.service
    (machine.upload / "study/clips" / load_manifest(folder).device_clip).write_bytes(b"cut short")
    assert "left as it was" in machine.install(fails=True)
    machine.copy(shutil.copytree(folder, tmp_path / "another"))
    assert "holds the study 'my study'" in machine.install(fails=True)
    assert service.is_running() and machine.service == service


def test_backups_withdrawal_and_bringing_the_answers_home(machine, folder, tmp_path):
    assert len(list((machine.home / "study/backups").glob("hourly-*.db"))) == 1
    machine.rightreason("backup", "study")
    machine.rightreason("withdraw", "study", "secret-0", "--yes")
    (tmp_path / "answers.db").write_bytes(machine.rightreason("answers").stdout)
    restore(folder, tmp_path / "answers.db", overwrite=True)
    with Records.open(folder) as records:
        assert Counter(person.status for person in records.participants()) == {"completed": 7}


def test_the_servers_libraries_can_answer_the_laptop(machine, folder):
    request = {
        "format": FORMAT,
        "deployment": Home.of(folder).deployment,
        "looks": [],
        "plan": None,
    }
    request |= {"action": "status", "arguments": {"probe": True}}
    command, feed = [machine.root / "rightreason", COMMAND], json.dumps(request).encode()
    reply = subprocess.check_output(command, input=feed, env=machine.environment)
    assert json.loads(reply.removeprefix(MARK))["answer"]["status"]["statuses"] == {"completed": 7}


def test_a_trial_stays_on_loopback_whatever_the_domain(machine, folder):
    machine.stop()
    deploy(folder, "study.example.org", machine.root / "trial")
    port = free_port()
    command = ["bash", machine.root / "trial/install.sh", "--trial", machine.home, "--port", port]
    environment = machine.environment | {"RIGHTREASON_WORKERS": "1"}
    trial = psutil.Popen(list(map(str, command)), env=environment)
    try:
        wait_until(lambda: doctor(f"localhost:{port}", ca_file=machine.authority).ok)
        children = trial.children()
        addresses = {each.laddr.ip for child in children for each in child.net_connections()}
        assert addresses == {"127.0.0.1"}
    finally:
        trial.terminate()
    assert trial.wait(120) == 0
    assert not any(child.is_running() for child in children)

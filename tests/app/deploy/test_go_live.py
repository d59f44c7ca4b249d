"""go-live.md, line by line, between a laptop and a server that cannot read each other's folder.

The tests share one study and one server, and run in order.
"""

import asyncio
import doctest
import re
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

import rightreason
from rightreason.db.connection.database import Database
from rightreason.db.home.ssh import UnreachableError
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import field_of, finished
from support.manual import TaskPage
from support.prolific import TOKEN, MockProlific
from support.servers import wait_until
from support.ssh_server import DESTINATION, SshServer
from support.studies import edit_study, fill_gaps, replication_study
from support.survey.browser import chromium, new_page
from support.survey.client import Client, assert_ledgers_match
from support.survey.participant import take_survey

PAGE = TaskPage("go-live")
ANN, BEN, CAT, DAN = (f"5f8a{name}00000000000000000" for name in ("aaa", "bbb", "ccc", "ddd"))
TEXT = "The purple walrus told me"
LOOK = 'looks = [2]\nspending = "pocock"\nundecided = "wrong"'


@dataclass
class World:
    server: SshServer
    prolific: MockProlific
    folder: Path
    lines: list[str]
    password: str = ""

    def next_line(self, command, **options):
        """Type the page's next line, which must be this command, and answer yes."""
        line = self.lines.pop(0).replace("root@study.example.org", DESTINATION)
        line = line.replace("study.example.org", self.server.domain).replace("THEIR_ID", ANN)
        assert line.startswith(f"rightreason {command} ")
        return self.server.rightreason(*shlex.split(line)[1:], typed="y\n", **options)

    def deploy(self, folder=None, **options):
        folder, domain = folder or self.folder, self.server.domain
        return rightreason.deploy(folder, domain, ssh=DESTINATION, **options)

    def finish(self, person):
        client = Client(self.server.url, f"?PROLIFIC_PID={person}", tls=self.server.tls)

        async def walk():
            await client.start()
            await client.finish()

        asyncio.run(walk())
        code = rightreason.load_study(self.folder).recruiter.codes["completed"]
        self.prolific.submit(person, code=code)
        return client

    def holders(self, *words):
        """Every file on either machine that has any of these in its bytes."""
        spellings = [word.encode(code) for word in words for code in ("utf-8", "utf-16-le")]
        sides = (self.server.laptop, self.server.root)
        files = (path for side in sides for path in side.rglob("*") if not path.is_symlink())
        return {
            path
            for path in filter(Path.is_file, files)
            if any(map(path.read_bytes().__contains__, spellings))
        }


def people_in(folder):
    with Records.open(folder) as records:
        return len(records.participants())


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    laptop, root = tmp_path_factory.mktemp("laptop"), tmp_path_factory.mktemp("server")
    changes = {'undecided = "wrong"': LOOK}
    folder = fill_gaps(replication_study(laptop / "my-study", replace=changes, seconds=0.4))
    with (
        SshServer(root, laptop) as server,
        MockProlific() as prolific,
        pytest.MonkeyPatch.context() as patch,
    ):
        prolific.approval_delay = 0
        patch.setenv("PROLIFIC_API_URL", prolific.url)
        patch.setenv("PROLIFIC_TOKEN", TOKEN)
        patch.setenv("PATH", server.path)
        patch.chdir(laptop)
        yield World(server, prolific, folder, PAGE.lines)
    assert "Traceback" not in server.journal, server.journal


@pytest.fixture
def line(world):
    yield world.server.line
    world.server.line.mend()


def test_neither_side_can_read_the_others_folder(world):
    assert "No such file" in world.server.there(f"cat {world.folder}/study.toml", fails=True)
    assert "No such file" in world.server.here("cat", world.server.root / "passwd", fails=True)


def test_an_old_python_is_found_before_anything_is_uploaded(world):
    (bashrc := world.server.root / "root/.bashrc").write_text(
        f"{(before := bashrc.read_text())}PATH=~/old:$PATH\n"
    )
    (old := bashrc.with_name("old") / "python3").parent.mkdir()
    old.write_text("#!/bin/sh\necho 3.10.12\n")
    old.chmod(0o755)
    try:
        with pytest.raises(UserError, match=r"has Python 3\.10\.12.*Nothing was uploaded"):
            world.deploy()
    finally:
        bashrc.write_text(before)
    assert not world.server.home.exists() and not (world.folder / "home.json").exists()


def test_the_study_is_drafted_deployed_and_tried_out(world, line):
    rightreason.simulate(world.folder, 3)
    world.next_line("prolific draft")
    world.next_line("freeze")
    line.cut = lambda sent, _: sent > 100_000
    with pytest.raises(UnreachableError, match="Run this again"):
        world.deploy()
    line.mend()

    said = world.next_line("deploy")
    assert "from this machine:\n" in said and said.count("No check failed") == 2
    assert not [*(world.server.root / "var").iterdir()]
    world.password = re.search(r"password (\S+)\)", said)[1]
    assert not [each for each in world.holders(world.password) if "laptop" in str(each)]
    with chromium() as browser:
        page = new_page(browser, ignore_https_errors=True)
        page.goto(re.search(r"Take it yourself.* at (\S+)", said)[1])
        assert take_survey(page) == "TEST-RUN"
        assert rightreason.status(world.folder).statuses == {}

        world.next_line("prolific publish")
        page = new_page(browser, ignore_https_errors=True)
        page.goto(f"{world.server.url}?PROLIFIC_PID={ANN}")
        world.prolific.submit(ANN, code=take_survey(page, text=TEXT))


def test_status_and_the_monitor_give_the_servers_counts_and_one_decision(world):
    world.finish(BEN)
    said = world.next_line("status")
    assert "The study is open" in said and "In all: 2 completed" in said and "Warning" not in said
    decision = re.search(r"Planned look 1, at 2 completed: (go on|stop)\.", said)[0]
    assert people_in(world.folder) == 0
    with chromium() as browser:
        credentials = {"username": "me", "password": world.password}
        page = new_page(browser, ignore_https_errors=True, http_credentials=credentials)
        page.goto(f"{world.server.url}monitor/")
        expect(page.get_by_text(decision)).to_be_visible(timeout=120_000)

    world.next_line("prolific places")
    assert "People: 2" in world.next_line("fetch")
    assert rightreason.status(world.folder, simulated=True).statuses == {"completed": 3}
    (example,) = doctest.DocTestFinder().find(rightreason.fetch, globs={"rightreason": rightreason})
    assert doctest.DocTestRunner().run(example) == (0, 1)


def test_steering_acts_on_the_server(world):
    rightreason.set_state(world.folder, "paused")
    said = world.server.there("rightreason status study")
    assert "The study is paused" in said
    assert "Next" not in world.server.there("rightreason reopen study")
    rightreason.unblind(world.folder)
    rightreason.load_dataset(world.folder)
    assert rightreason.status(world.folder).state == "open"
    for folder in (world.folder, world.server.home / "study"):
        with Records.open(folder) as records:
            assert [look.details["by"] for look in records.log("look")] == ["unblind", "notebook"]
    for refused in (rightreason.serve, rightreason.monitor):
        with pytest.raises(UserError, match=world.server.url):
            refused(world.folder)
    with pytest.raises(UserError, match="only its copy"):
        rightreason.restore(world.folder, rightreason.backup(world.folder).path, overwrite=True)
    with pytest.raises(UserError, match="still running"):
        rightreason.rehome(world.folder, server_is_gone=True)


def test_a_cut_fetch_changes_nothing(world, line):
    client, copies = world.finish(CAT), set((world.folder / "backups").iterdir())
    line.cut = lambda _, received: received > 40_000
    with pytest.raises(UnreachableError, match="connection was cut"):
        rightreason.fetch(world.folder)
    assert people_in(world.folder) == 2 and set((world.folder / "backups").iterdir()) == copies
    line.mend()
    assert rightreason.fetch(world.folder).participants == 3
    assert_ledgers_match(world.folder, [client])


def test_without_the_server_nothing_is_changed_paid_or_claimed(world, line, caplog):
    line.go_down()
    said = world.server.rightreason("close", "my-study", fails=True)
    assert "On the server, run: rightreason close study" in said and "is closed" not in said
    said = world.server.rightreason("status", "my-study")
    assert "open is not known" in said and "min old" in said and "3 completed" in said
    with pytest.raises(UnreachableError, match="needs the latest answers"):
        rightreason.prolific_settle(world.folder, confirm=lambda sums: True)
    assert len(rightreason.load_dataset(world.folder, purpose=None).participants) == 3
    assert "The copy here is from" in caplog.text


def test_an_update_that_is_cut_off_still_ends_with_the_study_running(world, line):
    edit_study(world.folder, {"expiry_minutes = 20": "expiry_minutes = 25"})
    rightreason.prolific_pause(world.folder)
    with pytest.raises(UserError, match=r"study\.toml is not as it was deployed"):
        rightreason.prolific_publish(world.folder, confirm=lambda cost: True)
    deployed = world.server.home / "study/study.toml"
    line.cut = lambda *_: "expiry_minutes = 25" in deployed.read_text()
    with pytest.raises(UnreachableError, match="No answer is lost"):
        world.deploy()
    line.mend()
    wait_until(lambda: not [*(world.server.root / "var").iterdir()])
    assert rightreason.doctor(world.server.url, ca_file=world.server.authority).ok
    now = rightreason.status(world.folder)
    assert (now.statuses, now.warnings) == ({"completed": 3}, [])
    assert rightreason.prolific_publish(world.folder, confirm=lambda cost: True).status == "ACTIVE"


def test_another_study_of_the_same_name_is_not_mixed_in(world, tmp_path):
    other = fill_gaps(replication_study(tmp_path / "my-study", seconds=0.4))
    with pytest.raises(UserError, match="must not share their answers"):
        world.deploy(other)


def test_closing_stops_prolific_and_a_late_finisher_is_paid(world):
    world.finish(DAN)
    world.next_line("close")
    assert "The study is closed" in world.server.there("rightreason status study")
    assert "ACTIVE" not in {study["status"] for study in world.prolific.studies.values()}
    assert "Approved: 4\nAsked to return: 0" in world.next_line("prolific settle")
    rows = "".join(f"{each},AWAITING REVIEW\n" for each in (ANN, BEN, CAT, DAN))
    Path("prolific_export.csv").write_text(f"Participant id,Status\n{rows}")
    assert "Brought the answers home, as of" in world.next_line("payments")
    assert Path("to-pay/approve.txt").read_text().split() == [ANN, BEN, CAT, DAN]
    assert PAGE.missing_files() == []
    # Prolific's own file, which is the researcher's to delete.
    Path("prolific_export.csv").unlink()


def test_a_cut_withdrawal_is_finished_and_leaves_no_byte_on_either_side(world, line):
    rightreason.export(world.folder, Path("export"), recruiter_ids=True, free_text=True)
    rightreason.write_coding_sheet(world.folder, Path("sheet.csv"))
    world.server.there("rightreason backup study")
    before = world.holders(ANN, TEXT)
    assert {"responses.db", "approve.txt", "sheet.csv"} <= {path.name for path in before}
    assert [path for path in before if path.parent == world.server.home / "study/backups"]

    line.cut = lambda *_: (world.server.home / "study/withdrawn.txt").exists()
    done = rightreason.withdraw(world.folder, ANN)
    assert done.left_on_server and not done.finished
    line.mend()
    assert "P000001 is unfinished" in rightreason.status(world.folder).warnings[0]

    assert "NOT erased" not in world.next_line("withdraw")
    assert world.lines == [] and world.holders(ANN, TEXT) == set()
    rightreason.prolific_settle(world.folder, confirm=lambda sums: True)
    assert world.holders(ANN, TEXT) == set() and world.holders(BEN)
    now = rightreason.status(world.folder)
    assert (now.statuses, now.withdrawn, now.warnings) == ({"completed": 3}, 1, [])


def test_a_withdrawal_on_one_machine_reaches_the_other_with_the_next_fetch(world, line):
    world.server.there(f"rightreason withdraw study {BEN} --yes")
    line.go_down()
    said = world.server.rightreason("withdraw", "my-study", CAT, "--yes", fails=True)
    assert "NOT erased from" in said and "On the server, run: rightreason withdraw" in said
    line.mend()
    assert "P000003 finished, and is owed the reward" in said
    fetched = rightreason.fetch(world.folder)
    assert fetched.participants == 1 and "finished the withdrawal of P000003" in fetched.warnings[0]
    said = world.server.rightreason("withdraw", "my-study", CAT)
    assert "P000003 is erased on both machines" in said
    assert world.holders(BEN, CAT) == set() and rightreason.status(world.folder).warnings == []


def test_a_lost_server_is_replaced_and_the_answers_move_along(world, line):
    world.server.there("systemctl stop rightreason")
    for lost in ("study", "Caddyfile", "name"):
        world.server.there(f"rm -r /srv/rightreason/{lost}")
    with pytest.raises(UserError, match="rehome"):
        world.deploy()
    with pytest.raises(UserError, match="--server-is-gone"):
        rightreason.rehome(world.folder)
    said = world.server.rightreason("rehome", "my-study", "--server-is-gone")
    assert "The copy here is from" in said
    rightreason.set_state(world.folder, "open")
    with Database.open(world.folder) as database:
        finished(field_of(database, clock=time.time), "came-to-the-laptop")

    folder = Path(shutil.move(world.folder, "it's a $(class)")).resolve()
    edit_study(folder, {'kind = "prolific"': 'kind = "classroom"'})
    assert world.deploy(folder).diagnosis.ok
    assert people_in(world.server.home / "study") == people_in(folder) == 2
    file, (link,) = rightreason.classroom_links(folder, 1, world.server.url)
    assert file.parent == folder and link in file.read_text(encoding="utf-8")
    pupil = Client(world.server.url, link.removeprefix(world.server.url), tls=world.server.tls)
    assert "token" in asyncio.run(pupil.enter())
    assert rightreason.withdraw(folder, "P000006").finished

"""A real Dask scheduler and two worker processes on loopback."""

import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.manifest import load_manifest
from support.rendering import OWN_METHOD, quick_study
from support.studies import edit_study


@pytest.fixture
def cluster(tmp_path):
    """The workers run in an empty folder, so the study's relative paths mean nothing to them."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **settings) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, cwd=elsewhere) for _ in range(2)]
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=300)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cluster, folder, monkeypatch):
    address, workers = cluster
    monkeypatch.chdir(folder.parent)
    remote = quick_study("remote", seconds=1)

    def kill_one(task, done, total):
        if done == total // 2:
            workers[0].kill()

    on_cluster = render_study(remote, scheduler=address, progress=kill_one)
    assert workers[0].wait(timeout=60) != 0
    assert on_cluster.manifest == load_manifest(folder)
    stored = {path.name: path.read_bytes() for path in (folder / ".render").iterdir()}
    assert {path.name: path.read_bytes() for path in (remote / ".render").iterdir()} == stored

    for study in (remote, folder):
        (study / "mine.py").write_text(OWN_METHOD)
        edit_study(study, {'"perturbation"': '"mine.py:corner"'})
    assert render_study(remote, scheduler=address).manifest == render_study(folder).manifest

"""Worker processes end at once, whatever their tasks are doing."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from rightreason.stimuli.tasks.workers import run_tasks, workers
from rightreason.study.errors import UserError

STUCK = """
import os, sys, time
from rightreason.stimuli.tasks.workers import run_tasks

def stuck(number):
    os.write(2, b"begun\\n")
    time.sleep(3600)

if __name__ == "__main__":
    try:
        list(run_tasks(stuck, range(9), jobs=2))
    except KeyboardInterrupt:
        sys.exit(130)
elif sys.argv[1] == "starting":
    stuck(0)
"""


@pytest.mark.parametrize("when", ["starting", "working"])
def test_one_ctrl_c_ends_everything_without_a_traceback(tmp_path, when):
    (tmp_path / "stuck.py").write_text(STUCK)
    with subprocess.Popen(
        [sys.executable, tmp_path / "stuck.py", when],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert [command.stderr.readline() for _ in range(2)] == [b"begun\n"] * 2
            os.killpg(command.pid, signal.SIGINT)
            # The pipe ends only when every worker has.
            assert (command.communicate(timeout=120)[1], command.returncode) == (b"", 130)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


def test_a_failed_task_ends_the_others_and_the_workers_serve_again():
    with workers(2) as run:
        with pytest.raises(ValueError, match="non-negative"):
            list(run(time.sleep, [3600, -1]))
        assert multiprocessing.active_children() == []
        for _ in range(2):
            assert dict(run(abs, [-1, -2, -3])) == {0: 1, 1: 2, 2: 3}
    assert multiprocessing.active_children() == []


def test_a_worker_that_dies_is_named():
    with pytest.raises(UserError, match="A worker process died"):
        list(run_tasks(os._exit, [1, 1], jobs=2))

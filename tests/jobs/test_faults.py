"""A fork's results under failing disks and kills: each is the old one or the new one, and no loss is silent."""

import errno
import os
import signal
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from unittest import mock

import pytest

from minisas.jobs import spool
from minisas.jobs.messages import Preload
from minisas.jobs.tasks import Tasks
from minisas.storage.parts import PartWriter
from tests.jobs.conftest import Prompt

CALLS = [
    *((os, name) for name in ("fsync", "replace", "rename", "link", "mkdir", "unlink", "rmdir", "listdir")),
    *((PartWriter, name) for name in ("__init__", "write", "finish")),
    (spool.pickle, "dump"),
    (spool, "open_text"),
    (Path, "read_bytes"),
]
START = "data replaced appended deleted; x = 1; run; data more; x = 2; run; %let said = old;"
FORKS = """fork a; data replaced created; x = 3; run; proc append base=appended data=more; run;
    proc delete data=deleted; run; %sysrput said = new; endfork;"""
OLD = {"replaced": [(1,)], "created": None, "appended": [(1,)], "deleted": [(1,)], "said": "old"}
NEW = {"replaced": [(3,)], "created": [(3,)], "appended": [(1,), (2,)], "deleted": None, "said": "new"}
PLAN = []  # in the fork server: what befalls its next child


@contextmanager
def fault_at(failing, fate, marker):
    """Leaves the file `marker` if it came to that call."""
    calls = count()

    def faulty(real):
        def call(*arguments, **options):
            if next(calls) != failing:
                return real(*arguments, **options)
            marker.touch()
            if fate == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.EIO, os.strerror(errno.EIO))

        return call

    with ExitStack() as patches:
        for owner, name in CALLS:
            patches.enter_context(mock.patch.object(owner, name, faulty(getattr(owner, name))))
        yield


def plan_for_children(*fault):
    if not PLAN:
        os.register_at_fork(after_in_child=lambda: PLAN[0].__enter__())
    PLAN[:] = [fault_at(*fault)]


def check(prompt, log):
    """Returns whether everything arrived."""
    work = prompt.context.catalog.work
    found = {name: prompt.rows(name) if work.exists(name.upper()) else None for name in OLD}
    found["said"] = prompt.context.macros.get("SAID")
    assert all(found[name] in (OLD[name], NEW[name]) for name in OLD), log
    assert "Traceback" not in log
    assert not Tasks.of(prompt.context).uncollected, log
    if found != NEW:
        assert "ERROR: " in log
        assert int(prompt.context.macros.get("SYSFORKRC")) >= 2, log  # which is what stops a job at a gate
    return found == NEW


@pytest.fixture(scope="module")
def own_prompt():
    """Its fork server is tampered with. With no memory, every write goes to a file."""
    with Prompt(memsize=0) as prompt:
        prompt.submit(f"{START} {FORKS} waitfor;")  # so that later children need load nothing
        yield prompt


@pytest.mark.parametrize(("victim", "fate"), [("fork", "failure"), ("fork", "kill"), ("parent", "failure")])
def test_a_fault_at_each_call_from_fork_to_collection(own_prompt, tmp_path, victim, fate):
    prompt, outcomes = own_prompt, []
    for failing in count():
        fault = failing, fate, tmp_path / str(failing)
        prompt.reset().submit(f"{START} waitfor;")
        plan = fault if victim == "fork" else (-1, *fault[1:])
        Tasks.of(prompt.context).link.send(Preload(partial(plan_for_children, *plan)))
        prompt.submit(FORKS)
        with fault_at(*fault) if victim == "parent" else ExitStack():
            log = prompt.submit("waitfor;")
        outcomes.append(check(prompt, log))
        if not fault[2].exists():
            break
    assert outcomes[-1]
    assert outcomes.count(False) > 2

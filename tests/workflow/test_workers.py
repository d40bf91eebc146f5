import psutil
import pytest

from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers


@pytest.mark.slow
def test_ended_workers_leave_no_file_descriptor_open(tmp_path):
    workers, call, counts = Workers(None), Call("os:getpid", (), str(tmp_path / "log")), []
    for _ in range(6):
        workers.run(call, then_end=True)
        pool = workers.child()
        pool.run(call)
        pool.close()
        counts.append(psutil.Process().num_fds())
    workers.close()
    assert counts[-1] == counts[1]

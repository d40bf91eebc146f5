import pytest
from commands import foldwise

from foldwise.errors import InputError
from foldwise.workflow import environment
from foldwise.workflow.launch import find_profile, is_queued


def test_profiles_are_found_where_snakemake_looks(tmp_path, monkeypatch):
    (site := tmp_path / "snakemake" / "cluster").mkdir(parents=True)
    (site / "profile.yaml").write_text("executor: slurm")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path))
    monkeypatch.chdir(site)
    assert find_profile("cluster") == site / "profile.yaml" and is_queued(find_profile("cluster"))
    assert is_queued(find_profile("slurm")) and not is_queued(find_profile("default"))
    with pytest.raises(InputError, match="Did you mean 'slurm'"):
        find_profile("slurn")


def test_the_scheduler_rests_while_jobs_wait_for_a_core(tmp_path):
    words = ("data=iris", "model=forest", "model.n_estimators=50", "tracking=off", "explain=false")
    foldwise("run", *words, "--cores", 1, "--", "--verbose", cwd=tmp_path)
    log = (tmp_path / "results/logs/snakemake.log").read_text()
    assert 0 < log.count("Ready jobs") <= 1 + log.count("Finished jobid")


def test_a_queued_job_does_not_ask_for_the_login_nodes_cores(monkeypatch):
    monkeypatch.setattr(environment, "available_cores", lambda: 128)
    assert [environment.cores_for_a_job(queued) for queued in (True, False)] == [4, 128]

"""Making a project, and bringing one of the first release up to date."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import needs
from benchgrid.base.errors import BenchgridError
from benchgrid.cli.init import init
from benchgrid.cli.profiles import upgraded_profile
from benchgrid.cli.upgrade import upgrade

FIRST_RELEASE = "8ec6fb4"
EDITED_PBS = """\
# Ours.
executor: cluster-generic
jobname: "pbs.{jobid}" # tells benchgrid which machines to drive; keep it
jobs: 7 # the site's limit
cluster-generic-submit-cmd: >-
  qsub -q
  night
# Slow storage.
latency-wait: 300"""


@pytest.fixture
def first_release(tmp_path):
    """The folder to put on PYTHONPATH to run that release."""
    archived = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=needs.ROOT, capture_output=True)
    if archived.returncode:
        pytest.skip(f"this checkout's history lacks the commit {FIRST_RELEASE}")
    (tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archived.stdout, cwd=tmp_path / "release", check=True)
    # That release knows no plugin of this one, and could not load it.
    for kind in ("executor", "logger"):
        (tmp_path / f"release/workflow/snakemake_{kind}_plugin_benchgrid.py").touch()
    return str(tmp_path / "release/workflow")


def test_a_project_of_the_first_release_keeps_its_values_and_edits(project, pbs, first_release):
    shutil.rmtree(project.path)
    project.path.mkdir()
    cluster, project.profile = project.profile, []
    project.env["PYTHONPATH"] = first_release
    project.benchgrid("init", ".")
    project.write("k.sh", "echo $1 >>$TRACE; echo rate: $1")
    project.configure("""
        machines: {local: {}, c: {scheduler: pbs}}
        repeats: 2
        kernels: {k: {run: 'sh k.sh {x} {ctype}', params: {x: [1, 2], threads: [1]}, metrics: RATE}}
    """)
    project.edit("jobs: 50", "jobs: 7", "profiles/pbs/config.yaml")
    project.measure()
    rows, stored = project.rows(), project.stored()
    assert len(project.take_trace()) == 8

    del project.env["PYTHONPATH"]
    assert "No cell is due" in project.measure()
    assert "Run: benchgrid upgrade" in project.measure(*cluster, ok=False)
    said = project.benchgrid("upgrade")
    assert "Updated profiles/pbs/config.yaml" in said and "Updated profiles/default/config.yaml" in said
    assert "jobs: 7" in (project.path / "profiles/pbs/config.yaml").read_text()
    assert "Updated" not in project.benchgrid("upgrade")

    assert "No cell is due" in project.measure()
    assert [{column: row[column] for column in rows[0]} for row in project.rows()] == rows
    assert stored.items() <= project.stored().items() and not project.trace()
    project.measure(*cluster)
    assert project.values("param_x", machine="c") == {"1": 1e9, "2": 2e9}


def test_an_edited_profile_keeps_its_other_keys_and_comments():
    text, notes = upgraded_profile(EDITED_PBS, Path("p.yaml"))
    assert yaml.safe_load(text) == {
        "executor": "benchgrid",
        "benchgrid-scheduler": "pbs",
        "jobs": 7,
        "latency-wait": 300,
    }
    assert all(words in text for words in ("# Ours.", "# the site's limit", "#   night", "\n# Slow storage."))
    assert "scheduler_args" in notes[0]
    assert upgraded_profile(text, Path("p.yaml")) == (text, [])


def test_an_edited_default_profile_loses_only_what_benchgrid_wrote():
    old = "cores: 4\nresources:\n  this_node: 1\n# Mine.\nquiet: [rules]\nforce-use-threads: true\n"
    text, _ = upgraded_profile(old, Path("p.yaml"))
    assert yaml.safe_load(text) == {"cores": 4, "quiet": ["rules"], "logger": "benchgrid"}
    assert "# Mine." in text


def test_a_sites_own_profile_is_left_alone():
    text = "executor: slurm\nslurm-account: ours\n"
    assert upgraded_profile(text, Path("p.yaml")) == (text, [])


def test_a_profile_that_cannot_be_read_stops_the_upgrade_before_any_change(project):
    project.write("profiles/pbs/config.yaml", EDITED_PBS)
    project.write("profiles/slurm/config.yaml", "executor: [")
    with pytest.raises(BenchgridError, match=r"slurm/config\.yaml is not valid YAML"):
        upgrade(project.path)
    assert (project.path / "profiles/pbs/config.yaml").read_text() == EDITED_PBS


def test_init_says_what_it_adds_to_a_gitignore_and_leaves_the_users_results_visible(tmp_path, capsys):
    (tmp_path / "results").mkdir()
    (tmp_path / ".gitignore").write_text(".venv\n*.o")
    init(tmp_path)
    said = capsys.readouterr().out
    assert (tmp_path / ".gitignore").read_text() == ".venv\n*.o\n/store/\n/.snakemake/\n"
    assert ".gitignore: /store/ /.snakemake/" in said and "results is already there" in said
    (tmp_path / ".gitignore").write_text("")
    init(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == ""

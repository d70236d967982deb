"""A commit's files, whatever the clone lacks or is set to."""

import pytest

from benchgrid.plan.git import GitError
from benchgrid.revisions.checkout import check_out
from benchgrid.revisions.git import repository_at
from support.repository import commit, files_of, git


def test_a_sparse_clone_gets_all_files_and_a_submodule_that_it_never_had(tmp_path, monkeypatch):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    commit(tmp_path / "library", {"code": "old"})
    commit(origin, {"src/a": "a", "store/run": "large"})
    git(origin, "submodule", "add", "-q", "../library", "lib")
    old = commit(origin, {})
    git(origin, "rm", "-q", "lib")
    commit(origin, {})
    git(tmp_path, "clone", "-q", "--sparse", origin, clone)
    git(clone, "config", "core.splitIndex", "true")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_INDEX_FILE", str(clone / ".git/index"))  # as in a hook
    before = files_of(clone)

    # git itself lets a submodule's address be a local path only if the user allows that.
    with pytest.raises(GitError, match="the submodule lib lacks its commit"):
        check_out(repository_at(clone), old, tmp_path / "tree")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    check_out(repository_at(clone), old, tree := tmp_path / "tree", ["store"])
    assert {str(path.relative_to(tree)) for path in files_of(tree)} == {".gitmodules", "src/a", "lib/code"}
    assert not (tree / "store").exists()
    assert files_of(clone) == before

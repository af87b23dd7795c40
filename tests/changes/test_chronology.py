import subprocess

from support import entity, jsonl, posix_only

import memkit
from memkit.changes.chronology import arrivals_in_git


def ann(*texts):
    return jsonl(entity("Ann", "person", *texts))


def test_each_observation_has_its_step_and_only_a_commit_gives_a_date(repo, monkeypatch):
    assert arrivals_in_git(repo.file) == {}
    repo.commit("first", ann("a", "b"))
    repo.commit("second", ann("c", "a", "b"))
    repo.file.write_text(ann("c", "a", "b", "d"))
    found = arrivals_in_git(repo.file)
    days = {fact.text: (step, when and when.day) for fact, (step, when) in found.items()}
    assert days == {"a": (0, 1), "b": (0, 1), "c": (1, 2), "d": (2, None)}
    assert found == memkit.history(repo.file).arrivals
    assert arrivals_in_git(repo.folder / "untracked") == {}
    monkeypatch.setenv("PATH", "")
    assert arrivals_in_git(repo.file) == {}


@posix_only("The program is a shell script")
def test_no_setting_of_the_repository_runs_a_program(repo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    (program := folder / "program").write_text(f"#!/bin/sh\ntouch {folder}/ran\nexit 1\n")
    program.chmod(0o755)
    (repo.folder / ".gitattributes").write_text("* diff=x filter=x\n")
    repo.commit("before the file")
    repo.commit("first", ann("a"))
    repo.commit("second", ann("a", "b"))
    head, message = repo.git("cat-file", "commit", "HEAD").split("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----"
    (folder / "signed").write_text(f"{head}\n{signature}\n\n{message}\n")
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-wt", "commit", folder / "signed"))

    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", "--no-checkout", repo.folder.as_uri(), folder / "clone")
    setting = ["git", "-C", folder / "clone", "config", "remote.origin.uploadpack", program]
    subprocess.run(setting, check=True)
    assert arrivals_in_git(folder / "clone" / "memory.jsonl") == {}

    for key in (
        *("core.fsmonitor", "core.pager", "pager.log", "gpg.program", "diff.external"),
        *("diff.x.textconv", "diff.x.command", "filter.x.clean", "filter.x.smudge"),
    ):
        repo.git("config", key, program)
    repo.git("config", "log.showSignature", "true")
    assert len(arrivals_in_git(repo.file)) == 2
    assert not (folder / "ran").exists()

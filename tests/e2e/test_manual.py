"""The manual's examples run, and what is generated from the CLI is whole."""

import os
import pty
import re
import select
import shutil

import pytest
from harness import BUILD, JOBS, OOM_ERROR, PATIENCE, ROOT, TOOLS, needs_root

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    found = (
        (page, text)
        for page in PAGES
        for text in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())
    )
    return [pytest.param(text, id=page.name) for page, text in found]


@pytest.fixture
def reader(box):
    """With gpurun on PATH, and the files that the examples speak of."""
    box.env["PATH"] = f"{BUILD}/bin:{box.env['PATH']}"
    shutil.copytree(ROOT / "examples", box.folder / "examples")
    shutil.copy(JOBS / "hardcoded_nccl.py", box.folder / "train.py")
    box.write("job.log", f"step 1 | loss: 2.0\n[rank3]: {OOM_ERROR}\n")
    return box


@pytest.mark.parametrize("session", blocks("console"))
def test_a_session_goes_as_shown(reader, session):
    """`…` stands for any text, and so do numbers and the name of the host. A status other than 0 must be stated."""
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        result = reader.plain("bash", "-c", f"exec 2>&1; {command}")
        assert result.status == int(command.partition("# status ")[2] or 0), command
        printed = result.out.replace(f"{reader.folder}/", "")
        for line in shown.splitlines():
            pieces = re.split(r"….*?…|…|node0|\d+", line)
            assert re.search(".*".join(map(re.escape, pieces)), printed), line


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_policy_or_rule_pack_is_valid(reader, text):
    flag = "--rules" if re.search(r"(?m)^rules:\n", text) else "--policy"
    assert reader.gpurun(flag, reader.write("shown.yaml", text), "policy", "show").status == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_lead_somewhere(box, page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else []
        assert path.exists() and (
            not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        )
    known = box.gpurun("--help").out + "--markdown"
    for words in re.findall(r"\bgpurun((?: --?[a-z][^\s`]*(?: [^\s`-][^\s`]*)?)+)", page.read_text()):
        assert all(flag in known for flag in re.findall(r"--[a-z-]+", words))


def test_help_the_manual_and_the_man_page_list_the_same_options(box):
    def options(text):
        return set(re.findall(r"^(?: {2,7}|\| `)(--[a-z-]+)(?![a-z-]* is also)", text, re.MULTILINE))

    man = box.plain("man", "--warnings", BUILD / "share/man/man1/gpurun.1")
    assert man.err == ""
    assert (
        options(box.gpurun("--help").out)
        == options((ROOT / "docs/commands.md").read_text())
        == options(man.out)
        != set()
    )
    assert re.fullmatch(r"gpurun \d+\.\d+\.\d+\n", box.gpurun("--version").out)


def test_each_command_has_help_with_only_its_own_options(box):
    whole = box.gpurun("help").out
    assert whole == box.gpurun("--help").out
    for name, usage in re.findall(r"(?m)^  gpurun ([a-z]+) (.*)", whole):
        own = box.gpurun("help", name).out
        assert own == box.gpurun(name, "--help").out and "--max-attempts" not in own
        assert all(f"\n  {flag} " in own for flag in re.findall(r"--[a-z]+", usage))
    assert "`diagnose`" in box.gpurun("help", "diagnos").err


COMPLETIONS = [
    ("hist", "history"),
    ("--hang", "--hang-timeout"),
    ("--policy res", "resilient"),
    ("report --ht", "--html"),
    ("explain memory.g", "memory.gpu-oom"),
    ("--quiet slurm task", "task-prolog"),
    ("-- torchru", "torchrun"),
]


@pytest.mark.parametrize(("typed", "word"), COMPLETIONS)
def test_bash_completes(box, typed, word):
    script = f"source {BUILD}/share/bash-completion/completions/gpurun; COMP_WORDS=(gpurun {typed})"
    script += '; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _gpurun; echo "${COMPREPLY[0]}"'
    assert box.plain("bash", "-c", script).out == word + "\n"


def test_zsh_completes(box):
    box.write(
        ".zshrc",
        f'fpath+=({BUILD}/share/zsh/site-functions); autoload compinit; compinit -u; gpurun() {{ echo "<$@[-1]>"; }}',
    )
    ours, theirs = pty.openpty()
    box.spawn(
        ["setsid", "--ctty", "zsh", "-d", "-i"], {"TERM": "dumb"}, stdin=theirs, stdout=theirs, stderr=theirs
    )
    for typed, word in COMPLETIONS:
        os.write(ours, f"gpurun {typed}\t\n".encode())
        shown = b""
        while not (completed := re.search(rb"<(\S+)>\r", shown)):
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 4096)
        assert completed[1].decode().rstrip("=") == word


@needs_root
def test_the_ssh_example_repairs_a_job_on_two_hosts(reader):
    """This ssh enters the other simulated host without a server."""
    reader.write(
        "bin/ssh",
        f"""
        #!/bin/sh
        exec nsenter --target "$(cat {reader.folder}/$3)" --net --uts --mount bash -c "$4"
    """,
        0o755,
    )
    reader.write(
        "node.sh",
        """
        echo $$ >node$NODE_RANK
        if [ $NODE_RANK = 1 ]; then until [ -e over ]; do sleep 0.1; done; exit; fi
        until [ -s node1 ]; do sleep 0.1; done
        trap 'touch over' EXIT
        PATH=$PWD/bin:$PATH examples/clusters/launch-by-ssh node0,node1 train.py
    """,
    )
    result = reader.plain(TOOLS / "two-hosts", "sh", "node.sh")
    assert (result.status, result.losses) == (0, ["1.7398", "3.2298"])

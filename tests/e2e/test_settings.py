"""What looks like a bug, and is a setting: the limit on open files, the environment, a proxy."""

import contextlib
import http.server
import os
import threading

from harness import torchrun

KEEPS_BATCHES = """
    dist.init_process_group("gloo")
    batches = list(torch.utils.data.DataLoader(range(200), num_workers=1))
"""


def test_a_soft_limit_on_open_files_is_raised_and_a_hard_one_is_named(box):
    command = " ".join(torchrun(box.script(KEEPS_BATCHES), ranks=1))
    result = box.run(f"ulimit -Sn 100; {command}")
    assert (result.status, result.corrections) == (0, ["open-files"]) and "ulimit -n" in result.messages
    result = box.run(f"ulimit -n 100; {command}")
    assert (result.status, result.attempts) == (1, 1) and "the hard limit" in result.messages


def test_ranks_move_to_the_activated_environment_only_if_it_has_the_module(box):
    box.plain("python", "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    env = {"VIRTUAL_ENV": str(box.folder / "venv")}
    command = torchrun(box.script("import only_here"), ranks=1)
    assert box.run(command, "--policy=resilient", env=env).attempts == 1
    (next(box.folder.glob("venv/lib/python*/site-packages")) / "only_here.py").touch()
    # A venv made from another venv does not see that one's packages.
    torch_home = box.plain("python", "-c", "import torch; print(torch.__path__[0])").out.strip()
    (next(box.folder.glob("venv/lib/python*/site-packages")) / "torch.pth").write_text(
        os.path.dirname(torch_home)
    )
    result = box.run(command, env=env)
    assert (result.status, result.corrections) == (0, ["python"])
    assert "python -m torch.distributed.run" in result.messages


@contextlib.contextmanager
def server(status):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}", requests
        listener.shutdown()


def run_behind_proxy(box, proxy_status, then=""):
    with server(proxy_status) as (proxy, proxied), server(200) as (service, served):
        script = box.script(f"import urllib.request\nurllib.request.urlopen('{service}/join')\n{then}")
        result = box.run(torchrun(script, ranks=1), env={"http_proxy": proxy, "no_proxy": "example.org"})
    return result, len(proxied), len(served)


def test_a_proxy_that_turns_loopback_away_is_bypassed(box):
    result, proxied, served = run_behind_proxy(box, 503)
    assert (result.status, result.corrections, proxied, served) == (0, ["no-proxy"], 1, 1)
    assert "no_proxy=example.org,localhost,127.0.0.1" in result.messages


def test_a_request_that_may_have_arrived_is_not_made_twice(box):
    result, proxied, _ = run_behind_proxy(box, 500)
    assert (result.status, result.attempts, proxied) == (1, 1, 1)
    result, proxied, _ = run_behind_proxy(box, 200, "dist.init_process_group('nccl')")
    assert (result.attempts, proxied) == (1, 1) and "--allow rerun" in result.messages

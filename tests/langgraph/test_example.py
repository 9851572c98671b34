"""Runs the console's binary against `examples/langgraph` on a real LangGraph server.

`.ci/run` installs the server and runs this file. `EVA_CONSOLE_BINARY` names another binary than the debug build.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from start_threads import request, start_thread

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/langgraph"
BINARY = Path(os.environ.get("EVA_CONSOLE_BINARY", ROOT / "target/debug/eva-console")).resolve()

ACTOR = "gardener"
REASON = "Checked on the morning round"
FAILED = 1
CONFLICT = 3
STARTUP_SECONDS = 120

# The server gets no other variables, so it has no key and reports to nobody.
SERVER_ENVIRONMENT = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LOG_LEVEL": "WARNING",
}

Record = dict[str, Any]


@dataclass
class Console:
    """The binary, connected to the server, with a home folder of its own."""

    server: str
    home: Path

    def run(self, *arguments: str, exit_code: int = 0) -> str:
        """Runs a command, checks its exit code, and returns its standard output."""
        command = [str(BINARY), "--agent-url", self.server, "--agent-kind", "langgraph", "--actor", ACTOR, *arguments]
        environment = {"HOME": str(self.home)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)

        assert result.returncode == exit_code, result.stderr
        return result.stdout

    def cases_of(self, thread_id: str) -> list[Record]:
        cases = [json.loads(line) for line in self.run("cases", "list", "--json").splitlines()]

        return [case for case in cases if case["thread_id"] == thread_id]

    def open_case(self, chore: str) -> Record:
        """Starts a thread, and returns its only case."""
        [case] = self.cases_of(start_thread(self.server, chore))

        return case

    def act(self, action: str, case: Record, *arguments: str, exit_code: int = 0) -> None:
        required = ["--expected-version", case["version"], "--reason", REASON]

        self.run("cases", action, case["id"], *arguments, *required, exit_code=exit_code)

    def runs(self, case: Record) -> list[Record]:
        """The runs of the case's thread, newest first."""
        return list(request(f"{self.server}/threads/{case['thread_id']}/runs"))

    def state(self, case: Record) -> Record:
        return dict(request(f"{self.server}/threads/{case['thread_id']}/state"))

    def diary(self, case: Record) -> list[str]:
        """What the graph has done on the case's thread, once its newest run has ended."""
        request(f"{self.server}/threads/{case['thread_id']}/runs/{self.runs(case)[0]['run_id']}/join")

        return list(self.state(case)["values"]["diary"])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_ready(server: str) -> bool:
    try:
        return bool(request(f"{server}/assistants/search", {}))
    except OSError:
        return False


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """Serves a copy of the example, because the server stores its threads in the folder that it runs in."""
    folder = tmp_path_factory.mktemp("server")
    for name in ("greenhouse.py", "langgraph.json"):
        shutil.copy(EXAMPLE / name, folder)

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload", "--port", str(port)]
    environment = SERVER_ENVIRONMENT | {"HOME": str(folder)}
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)

    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not is_ready(url):
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.2)

        yield url
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def console(server: str, tmp_path: Path) -> Console:
    return Console(server, tmp_path)


def claim_as_colleague(console: Console, case: Record, key: str) -> None:
    """Claims the case's step by the rule in `docs/langgraph.md`."""
    checkpoint_id = console.state(case)["checkpoint"]["checkpoint_id"]
    run_id = console.runs(case)[0]["run_id"]
    claim_id = uuid.uuid5(uuid.NAMESPACE_URL, f"eva-console:claim:{case['thread_id']}:{checkpoint_id}:{run_id}")

    metadata = {"eva_console_claim": True, "key": key, "actor": "colleague"}
    request(f"{console.server}/threads", {"thread_id": str(claim_id), "metadata": metadata})


@pytest.mark.parametrize(
    ("chore", "kind", "command", "done"),
    [
        ("label_tray", "question", ["answer", "--text", "leeks"], "Labelled tray 7 as leeks"),
        ("water_bed", "question", ["answer", "--value", '{"litres": 8}'], "Gave the tomato bed 8 litres of water"),
        ("order_seeds", "approval", ["approve"], "Ordered 12 packets of basil"),
        ("order_seeds", "approval", ["approve", "packets=3"], "Ordered 3 packets of basil"),
        ("order_seeds", "approval", ["reject"], f"Ordered nothing: {REASON}"),
        ("order_seeds", "approval", ["reject", "--message", "Too late"], "Ordered nothing: Too late"),
        ("open_vents", "breakpoint", ["resume"], "Opened the roof vents"),
        ("read_sensor", "failure", ["resume"], "The soil is at 18 °C"),
    ],
)
def test_each_kind_of_case_is_answered(console: Console, chore: str, kind: str, command: list[str], done: str) -> None:
    case = console.open_case(chore)
    assert case["kind"] == kind

    console.act(command[0], case, *command[1:])

    assert console.diary(case) == [done]
    assert console.cases_of(case["thread_id"]) == []


def test_the_run_records_the_actor_and_the_reason(console: Console) -> None:
    case = console.open_case("label_tray")

    console.act("answer", case, "--text", "leeks", "--wait")

    metadata = console.runs(case)[0]["metadata"]
    assert metadata["actor"] == ACTOR
    assert metadata["reason"] == REASON


def test_a_second_answer_is_a_conflict(console: Console) -> None:
    case = console.open_case("label_tray")
    console.act("answer", case, "--text", "leeks")

    console.act("answer", case, "--text", "onions", exit_code=CONFLICT)

    assert console.diary(case) == ["Labelled tray 7 as leeks"]


def test_an_answer_that_does_not_fit_the_schema_is_not_sent(console: Console) -> None:
    case = console.open_case("water_bed")

    console.act("answer", case, "--value", '{"litres": 900}', exit_code=FAILED)

    assert len(console.runs(case)) == 1


def test_a_run_that_fails_after_the_answer_is_reported(console: Console) -> None:
    thread_id = request(f"{console.server}/threads", {})["thread_id"]
    run = {"assistant_id": "greenhouse", "input": {"chore": "read_sensor"}, "interrupt_before": ["read_sensor"]}
    request(f"{console.server}/threads/{thread_id}/runs/wait", run)
    [case] = console.cases_of(thread_id)

    console.act("resume", case, "--wait", exit_code=FAILED)

    assert [case["kind"] for case in console.cases_of(thread_id)] == ["failure"]


def test_a_dismissed_thread_leaves_the_queue_without_acting(console: Console) -> None:
    case = console.open_case("order_seeds")

    console.act("resolve", case)

    assert console.cases_of(case["thread_id"]) == []
    assert console.diary(case) == []


def test_a_claim_stops_an_answer_until_it_is_overruled(console: Console) -> None:
    case = console.open_case("open_vents")
    claim_as_colleague(console, case, "colleagues-key")

    console.act("resume", case, exit_code=CONFLICT)
    assert console.diary(case) == []

    console.act("resume", case, "--overrule-claim", "colleagues-key")
    assert console.diary(case) == ["Opened the roof vents"]
    assert request(f"{console.server}/threads/count", {"metadata": {"eva_console_claim": True}}) == 0


def test_a_setting_is_saved_without_losing_the_others(console: Console) -> None:
    assistant = {"graph_id": "greenhouse", "name": "annex", "context": {"supplier": "Fen Farm"}}
    assistant_id = request(f"{console.server}/assistants", assistant)["assistant_id"]

    console.run("settings", "--assistant", "annex", "set", "packets_per_order=5", "--reason", REASON)

    context = request(f"{console.server}/assistants/{assistant_id}")["context"]
    assert context == {"supplier": "Fen Farm", "packets_per_order": 5}

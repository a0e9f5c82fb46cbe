import asyncio
import json

import pytest
from agents import Model, ModelResponse, RunConfig, Runner, Usage
from agents.extensions.sandbox import E2BSandboxClient, E2BSandboxClientOptions
from agents.sandbox import Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.entries import File
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText


class ScriptedModel(Model):
    """Runs each command, and then answers with all that they gave."""

    def __init__(self, *commands):
        self.commands = list(commands)

    async def get_response(self, system_instructions, input, *arguments, **options):
        if self.commands:
            given = json.dumps({**self.commands.pop(0), "yield_time_ms": 30_000})
            item = ResponseFunctionToolCall(type="function_call", name="exec_command", arguments=given, call_id=f"c{len(input)}")
        else:
            seen = "".join(str(earlier.get("output", "")) for earlier in input)
            text = ResponseOutputText(type="output_text", text=seen, annotations=[])
            item = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *arguments, **options):
        raise NotImplementedError


@pytest.mark.parametrize("kind", ["e2b", "e2b_code_interpreter"])
def test_a_sandbox_agent_works_on_its_manifest(shipped, kind):
    agent = SandboxAgent(
        name="worker",
        model=ScriptedModel({"cmd": "tr a-z A-Z <note.txt | tee loud.txt"}, {"cmd": "tty; wc -c <loud.txt", "tty": True}),
        default_manifest=Manifest(entries={"note.txt": File(content=b"quiet words\n")}),
        capabilities=[Shell()],
    )
    sandbox = SandboxRunConfig(client=E2BSandboxClient(), options=E2BSandboxClientOptions(sandbox_type=kind, timeout=900))
    result = asyncio.run(Runner.run(agent, "Shout.", run_config=RunConfig(sandbox=sandbox, tracing_disabled=True)))
    assert all(part in result.final_output for part in ("QUIET WORDS", "/dev/pts/", "12")), result.final_output
    assert shipped.call("sandbox", action="list")["sandboxes"] == []

from deepagents import create_deep_agent
from e2b import Sandbox
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_e2b import E2BSandbox


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(tool, **arguments):
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": f"call-{tool}"}])


def test_a_deep_agent_writes_edits_runs_and_searches(shipped):
    script = [
        calling("write_file", file_path="/home/user/sum.py", content="print(1 + 1)\n"),
        calling("edit_file", file_path="/home/user/sum.py", old_string="1 + 1", new_string="40 + 2"),
        calling("execute", command="python3 sum.py"),
        calling("read_file", file_path="/home/user/sum.py"),
        calling("grep", pattern="40", path="/home/user"),
        AIMessage("Done."),
    ]
    with Sandbox.create(timeout=900) as sandbox:
        agent = create_deep_agent(model=ScriptedModel(messages=iter(script)), backend=E2BSandbox(sandbox=sandbox))
        messages = agent.invoke({"messages": [{"role": "user", "content": "Add."}]})["messages"]
        assert sandbox.files.read("sum.py") == "print(40 + 2)\n"
    answers = {message.name: message.text for message in messages if isinstance(message, ToolMessage)}
    assert answers["execute"].startswith("42\n")
    assert "print(40 + 2)" in answers["read_file"] and "sum.py" in answers["grep"]

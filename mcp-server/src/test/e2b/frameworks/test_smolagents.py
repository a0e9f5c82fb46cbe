from smolagents import ChatMessage, CodeAgent, Model


class ScriptedModel(Model):
    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)
        self.last_prompt = ""

    def generate(self, messages, **options):
        self.last_prompt = str(messages)
        return ChatMessage(role="assistant", content=f"<code>{self.steps.pop(0)}</code>")


def test_a_code_agent_installs_fails_and_answers(shipped):
    model = ScriptedModel(
        "import inflection\nword = inflection.pluralize(animal)\nprint(word.upper())",
        "1 / 0",
        "final_answer({'word': word})",
    )
    options = {"additional_authorized_imports": ["inflection"], "executor_kwargs": {"timeout": 1800}}
    with CodeAgent(tools=[], model=model, executor_type="e2b", **options) as agent:
        assert agent.run("Give the plural.", additional_args={"animal": "octopus"}) == {"word": "octopi"}
    assert "OCTOPI" in model.last_prompt and "ZeroDivisionError" in model.last_prompt

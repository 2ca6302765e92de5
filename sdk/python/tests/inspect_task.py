"""A task for `inspect eval`. It does not import ptyard, so Inspect has to find the provider by itself."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox


@scorer(metrics=[accuracy()])
def answer_file() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        answer = await sandbox().read_file("answer")
        return Score(value=CORRECT if answer == target.text else INCORRECT, answer=answer)

    return score


@task
def join_files() -> Task:
    outputs = [
        ModelOutput.for_tool_call("mockllm/model", "bash", {"command": "cat given/file made >answer"}),
        ModelOutput.from_content("mockllm/model", "Done."),
    ]
    for output in outputs:
        # Otherwise the mock downloads a tokenizer to count with.
        output.usage = ModelUsage()

    sample = Sample(
        input="Join the files.", target="one two", files={"given/file": "one "}, setup="printf two >made"
    )
    return Task(
        dataset=[sample],
        solver=[use_tools(bash()), generate()],
        scorer=answer_file(),
        model=get_model("mockllm/model", custom_outputs=outputs),
        sandbox=("ptyard", "python"),
    )

import unittest

from dialects import offered_tools, translate
from openai_responses import call_item
from script import Call, reply


class DialectTest(unittest.TestCase):
    def test_a_command_goes_to_the_tool_that_the_agent_offers(self) -> None:
        cases = [
            ([{"type": "function", "function": {"name": "bash"}}], "bash", "command"),
            ([{"name": "Bash"}], "Bash", "command"),
            ([{"type": "web_search"}, {"type": "function", "name": "exec_command"}], "exec_command", "cmd"),
            ([{"functionDeclarations": [{"name": "read_file"}]}], "run_shell_command", "command"),
        ]
        for tools, name, argument in cases:
            steps = reply([{"role": "user", "content": "bash ls"}])
            [call] = translate(steps, offered_tools({"tools": tools}))
            assert isinstance(call, Call)
            self.assertEqual((call.tool, call.arguments[argument]), (name, "ls"))

    def test_any_tool_is_found_by_the_end_of_its_name_also_in_a_namespace(self) -> None:
        tools = offered_tools({"tools": [{"type": "namespace", "name": "mcp", "tools": [{"name": "word"}]}]})

        [call] = reply([{"role": "user", "content": 'tool word {"a": 1}'}], tools=tools)

        assert isinstance(call, Call)
        item = call_item(call)
        self.assertEqual((item["namespace"], item["name"], item["arguments"]), ("mcp", "word", '{"a": 1}'))

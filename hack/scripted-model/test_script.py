"""Tests of how directives become replies."""

import unittest

from script import DONE, NO_SCRIPT, Cache, Call, Cut, Fail, Message, Say, Stream, Think, Thought, bash, reply

RESULT: Message = {"role": "tool", "content": "ok"}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


class ReplyTest(unittest.TestCase):
    def test_each_tool_result_advances_the_script(self) -> None:
        prompt = user("say first\nwrite a.txt two  spaces\nedit /tmp/b x y\nsay last")
        write = Call("write", {"filePath": "/workspace/a.txt", "content": "two  spaces"})
        edit = Call("edit", {"filePath": "/tmp/b", "oldString": "x", "newString": "y"})
        self.assertEqual(reply([prompt]), [Say("first"), write])
        self.assertEqual(reply([prompt, RESULT]), [edit])
        self.assertEqual(reply([prompt, RESULT, RESULT]), [Say("last")])

    def test_results_of_earlier_turns_do_not_count(self) -> None:
        steps = reply([user("read a"), RESULT, user("read b")])
        self.assertEqual(steps, [Call("read", {"filePath": "/workspace/b"})])

    def test_a_script_with_no_final_answer_ends_with_done(self) -> None:
        self.assertEqual(reply([user("bash true"), RESULT]), [Say(DONE)])
        self.assertEqual(reply([user("stream")]), [Stream(), Say(DONE)])

    def test_a_failure_waits_for_earlier_calls_and_replaces_its_reply(self) -> None:
        prompt = user("read a\nsay unsent\nfail 401 bad key")
        self.assertIsInstance(reply([prompt])[0], Call)
        self.assertEqual(reply([prompt, RESULT]), [Fail(401, "bad key")])

    def test_recall_joins_earlier_prompts_in_either_form(self) -> None:
        parts: Message = {"role": "user", "content": [{"type": "text", "text": "two"}, {"type": "image_url"}]}
        self.assertEqual(reply([user("one"), parts, user("recall")]), [Say("one | two")])

    def test_the_system_prompt_and_tool_results_can_be_quoted(self) -> None:
        system: Message = {"role": "system", "content": "rules"}
        result: Message = {"role": "tool", "content": "found"}
        self.assertEqual(reply([system, user("system")]), [Say("rules")])
        self.assertEqual(reply([user("task general read a\nresults"), result]), [Say("found")])

    def test_a_loop_repeats_its_reply_with_a_new_command(self) -> None:
        prompt = user("bash first\nthink 5\nloop\nsay unsent")
        self.assertEqual(reply([prompt]), [bash("first")])
        for count in [1, 2, 300]:
            self.assertEqual(reply([prompt, *[RESULT] * count]), [Think(5), bash(f"echo loop {count}")])

    def test_nothing_follows_a_cut(self) -> None:
        self.assertEqual(reply([user("say first\ncut\nbash unsent")]), [Say("first"), Cut()])

    def test_usage_belongs_to_one_reply_and_is_no_answer(self) -> None:
        prompt = user("cache 1 2\nbash true\nsay last\nthink 3")
        self.assertEqual(reply([prompt]), [Cache(1, 2), bash("true")])
        self.assertEqual(reply([prompt, RESULT]), [Say("last"), Think(3)])
        self.assertEqual(reply([user("think 3")]), [Think(3), Say(DONE)])

    def test_parallel_calls_share_a_reply_and_each_has_a_result(self) -> None:
        prompt = user("say first\nbash a\nalso bash b\nalso bash c\nbash d\nsay last")
        self.assertEqual(reply([prompt]), [Say("first"), bash("a"), bash("b"), bash("c")])
        self.assertEqual(reply([prompt, *[RESULT] * 3]), [bash("d")])
        self.assertEqual(reply([prompt, *[RESULT] * 4]), [Say("last")])

    def test_a_parallel_call_that_follows_no_call_stands_alone(self) -> None:
        self.assertEqual(reply([user("also bash a")]), [bash("a")])
        self.assertEqual(reply([user("bash a\nsay then\nalso bash b"), RESULT]), [Say("then"), bash("b")])

    def test_a_tools_whole_name_wins_over_the_end_of_another(self) -> None:
        prompt = user("tool write {}")
        self.assertEqual(reply([prompt], tools=["todowrite", "write"]), [Call("write", {})])
        self.assertEqual(reply([prompt], tools=["notes_write"]), [Call("notes_write", {})])

    def test_a_thought_is_no_answer(self) -> None:
        self.assertEqual(reply([user("thought Let me see.")]), [Thought("Let me see."), Say(DONE)])

    def test_a_plan_gives_each_step_its_status(self) -> None:
        todos = [
            {"content": "Read it", "status": "completed", "priority": "medium"},
            {"content": "Fix it", "status": "in_progress", "priority": "medium"},
            {"content": "Test it", "status": "pending", "priority": "medium"},
        ]
        steps = reply([user("plan [x] Read it [>] Fix it [ ] Test it")])
        self.assertEqual(steps, [Call("todowrite", {"todos": todos})])

    def test_only_markdown_has_line_breaks(self) -> None:
        self.assertEqual(reply([user(r"markdown # a\n\n  b")]), [Say("# a\n\n  b")])
        self.assertEqual(reply([user(r"say a\nb")]), [Say(r"a\nb")])

    def test_anything_else_says_that_the_model_is_scripted(self) -> None:
        for text in [
            "",
            "Fix the failing test",
            "fail soon",
            "fail 200 fine",
            "edit a b",
            "cache 1",
            "think hard",
            "plan the work",
            "also say this",
        ]:
            self.assertEqual(reply([user(text)]), [Say(NO_SCRIPT)], text)
        self.assertEqual(reply([]), [Say(NO_SCRIPT)])

"""Tests of how directives become replies."""

import unittest

from script import DONE, NO_SCRIPT, Cache, Call, Cut, Fail, Message, Say, Stream, Think, bash, reply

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

    def test_anything_else_says_that_the_model_is_scripted(self) -> None:
        for text in [
            "",
            "Fix the failing test",
            "fail soon",
            "fail 200 fine",
            "edit a b",
            "cache 1",
            "think hard",
        ]:
            self.assertEqual(reply([user(text)]), [Say(NO_SCRIPT)], text)
        self.assertEqual(reply([]), [Say(NO_SCRIPT)])

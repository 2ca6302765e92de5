// The small project in the pictures, and the directives with which the scripted model works on it.

const RETRY = `"""Retries calls to the payment provider."""

import time

BASE_SECONDS = 1
MAX_ATTEMPTS = 10


def delay(attempt: int) -> float:
    return BASE_SECONDS * 2**attempt


def with_retries(call, sleep=time.sleep):
    for attempt in range(MAX_ATTEMPTS - 1):
        try:
            return call()
        except ConnectionError:
            sleep(delay(attempt))
    return call()
`;

const CAPPED_RETRY = RETRY.replace(
  "import time",
  "import random\nimport time\n\nfrom checkout.settings import RETRY_LIMIT_SECONDS",
).replace(
  "    return BASE_SECONDS * 2**attempt",
  `    """A random wait, so that clients do not all come back at once."""
    ceiling = min(BASE_SECONDS * 2**attempt, RETRY_LIMIT_SECONDS)
    return random.uniform(0, ceiling)`,
);

const TESTS = `import unittest

from checkout.retry import delay


class Delay(unittest.TestCase):
    def test_is_capped(self):
        self.assertLessEqual(delay(9), 30)
`;

const MORE_TESTS = `${TESTS}
    def test_varies(self):
        self.assertGreater(len({delay(5) for _ in range(20)}), 1)
`;

const SETTINGS = `import os

PROVIDER_URL = os.environ.get("PROVIDER_URL", "http://localhost:8080")
`;

const VALUES = "replicas: 3\nenv:\n  PROVIDER_URL: https://payments.example.com\n";
const README = "# Checkout\n\nTakes payments, and retries calls that fail.\n";

export const FILES = {
  ".gitignore": "__pycache__/\n",
  "README.md": README,
  "checkout/retry.py": RETRY,
  "checkout/settings.py": SETTINGS,
  "deploy/values.yaml": VALUES,
  "tests/test_retry.py": TESTS,
};

function edit(path: string, oldString: string, newString: string): string {
  return `tool edit ${JSON.stringify({ filePath: `/workspace/${path}`, oldString, newString })}`;
}

function rewrite(path: keyof typeof FILES, content: string): string {
  return `read ${path}\n${edit(path, FILES[path], content)}`;
}

export const VERIFY = "python3 -m unittest discover -s tests";

export const CAP_RETRIES = [
  "Cap the retry delay, and add jitter.",
  rewrite("checkout/retry.py", CAPPED_RETRY),
  rewrite(
    "checkout/settings.py",
    `${SETTINGS}RETRY_LIMIT_SECONDS = int(os.environ.get("RETRY_LIMIT_SECONDS", "30"))\n`,
  ),
  rewrite("deploy/values.yaml", `${VALUES}  RETRY_LIMIT_SECONDS: "30"\n`),
  rewrite("tests/test_retry.py", MORE_TESTS),
  rewrite("README.md", `${README}\nA retry waits for a random time of at most \`RETRY_LIMIT_SECONDS\` (30).\n`),
  "say A retry now waits for a random time of at most 30 seconds.",
].join("\n");

export const PROPOSE_CAP = [
  "say I'll start with the failing test and the code that it covers.",
  "read tests/test_retry.py",
  "read checkout/retry.py",
  "say `test_is_capped` fails because `delay` doubles without end: the tenth attempt would wait **512 seconds**.",
  "read checkout/settings.py",
  "say No setting limits it, so I'll cap the delay where it is computed. `with_retries` needs no change.",
  edit("checkout/retry.py", "BASE_SECONDS * 2**attempt", "min(BASE_SECONDS * 2**attempt, 30)"),
].join("\n");

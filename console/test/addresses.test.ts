import assert from "node:assert/strict";
import { test } from "node:test";
import { webAddress } from "../src/text";

test("only web addresses become links", () => {
  assert.equal(webAddress("https://example.com"), "https://example.com/");
  for (const text of ["javascript:alert(1)", " JavaScript:1", "data:text/html,x", "/config", "#token=00"]) {
    assert.equal(webAddress(text), undefined, text);
  }
});

import { expect, test } from "vitest";
import { matchLoosely } from "../../src/platform/loose-match.ts";

function edited(text, oldText, newText) {
  const exact = matchLoosely(text, oldText, newText);
  return exact && text.replace(exact.oldText, () => exact.newText);
}

test.each([
  ["say “hi” – ‘now’\n", 'say "hi" -', 'shout "hi" -', "shout “hi” – ‘now’\n"],
  ["one  \ntwo\t\nthree \n", "one\ntwo\nthree", "one\n2\nthree", "one  \n2\t\nthree \n"],
  ["a\u00A0b\n", "a b", "a b “c”", "a\u00A0b “c”\n"],
  ["it’s\nit’s\n", "it's", "it is", undefined],
  ["other\n", "it's", "it is", undefined],
])("in %j, replacing %j with %j gives %j", (text, oldText, newText, expected) => {
  expect(edited(text, oldText, newText)).toBe(expected);
});

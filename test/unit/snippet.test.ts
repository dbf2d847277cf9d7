import { expect, test } from "vitest";
import { markdownSnippetOf } from "../../src/sessions/search/snippet.ts";

test.each([
  ["## Plan\n\n- [x] the **hit** in `a_b.ts`, [see](http://x)\n", "hit", "the hit in a_b.ts, see"],
  ["| a | b |\n|---|---|\n| hit | *two* |\n", "hit", "hit two"],
  ["```py\nx = 1\n__hit__ = a * b * c\n```\n**after**", "hit", "__hit__ = a * b * c after"],
  ["See [this](http://hit.example).", "hit", "See [this](http://hit.example)."],
  [`${">".repeat(6000)} hit`, "hit", "hit"],
])("the snippet of answer %# has no marks, unless the hit is in them", (markdown, wanted, snippet) => {
  expect(markdownSnippetOf(markdown, markdown.indexOf(wanted), wanted)).toBe(snippet);
});

import { expect, test } from "vitest";
import { bannerOf, bannerText, joinBySession } from "../../src/views/notifications/news.ts";

const news = (session, event, detail = "", ...requests) => ({
  session,
  name: session,
  cwd: "/",
  event,
  detail,
  requests,
});

test("a burst becomes one banner, and one item for each session that names each request once", () => {
  const burst = [
    news("a", "finished", "Done."),
    news("b", "request", "Edit x", "1"),
    news("c", "failed", "no model"),
    news("b", "request", "Edit y", "2"),
    ...["d", "e", "f", "g"].map((session) => news(session, "request", "Run make", session)),
  ];
  expect(joinBySession(burst).flatMap(({ requests }) => requests)).toEqual(["1", "2", "d", "e", "f", "g"]);
  expect(bannerOf(burst)).toEqual({
    title: "7 sessions: 5 need you, 1 failed, 1 finished",
    body: expect.stringMatching(/^b needs you: Edit x, and 1 more request\nd needs you: Run make\n.*\nand 2 more$/s),
  });
  expect(bannerOf(burst.slice(0, 1))).toEqual({ title: "a", body: "Finished: Done.", session: "a" });
});

test("nothing that could control a terminal or reorder words is left in a line", () => {
  expect(bannerText("a\x1b\x07\x00\x9c\u202eb\nc", 20)).toBe("a     b…");
});

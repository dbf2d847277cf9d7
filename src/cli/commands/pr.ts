import { titleAndBody } from "../../protocol/pull-requests.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { canEdit, editMessage } from "../edit-message.ts";
import { followPrompt } from "../follow.ts";
import { Exit, hasTerminal, type JsonOption, printResult, remark } from "../output.ts";
import { confirmed } from "../plan.ts";

interface Options extends JsonOption {
  title?: string;
  body?: string;
  base?: string;
  draft?: boolean;
  yes?: boolean;
  feedback?: boolean;
}

async function sendFeedback(client: Client, session: string, options: Options): Promise<number> {
  const feedback = await client.call("pr.feedback", { session });
  const { url, summary, prompt: text } = feedback;
  if (!text) {
    printResult(options, feedback, `${url} has no failed check and no open comment.`);
    return Exit.done;
  }
  if (hasTerminal() && !options.json && !options.yes) {
    printResult(options, feedback, text);
    if (!(await confirmed("Send this to the agent?"))) return Exit.failed;
  }
  remark(`Sending ${summary} to the agent.`);
  return followPrompt(client, await client.call("sessions.prompt", { session, text }), options);
}

export default function pr(session: string, options: Options): Promise<number> {
  const { base, draft, yes } = options;
  return withDaemon(async (client) => {
    if (options.feedback) return sendFeedback(client, session, options);
    const plan = await client.call("pr.plan", { session, base });
    const { stamp, summary } = plan;
    let message = { title: options.title ?? plan.branch, body: options.body ?? "" };
    const needsDraft = options.title === undefined && (!plan.url || plan.files.length > 0);
    if (needsDraft) {
      remark(plan.url ? "Drafting a commit message…" : "Drafting a title and a body…");
      const drafted = await client.call("pr.draft", { session, base }).catch((error) => {
        if (yes || !canEdit()) throw error;
        remark(`awb: ${error.message}`);
        return { title: "", body: "" };
      });
      message = { title: drafted.title, body: options.body ?? drafted.body };
    }
    const text = () => `${message.title}\n\n${message.body}`.trim();
    if (needsDraft && !yes) {
      if (!canEdit()) {
        printResult(options, { ...plan, ...message }, [...summary, "", text()].join("\n"));
        remark("awb: nothing was pushed. Add --yes to go ahead with a draft, or give --title and --body.");
        return Exit.usage;
      }
      const hint = "The first line is the title. An empty message cancels.";
      const place = { root: plan.root, host: plan.host, name: "PULLREQ_EDITMSG", outcome: "pushed" };
      message = titleAndBody(await editMessage(text(), hint, summary, place));
    } else remark(summary.join("\n"));

    const result = await client.call("pr.open", { session, base, draft, stamp, ...message }).catch((error) => {
      if (needsDraft) remark(`Your message was:\n\n${text()}\n`);
      throw error;
    });
    printResult(options, result, result.url);
    return Exit.done;
  });
}

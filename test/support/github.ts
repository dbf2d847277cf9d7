// A stand-in for GitHub: a bare repository, and the part of the API that gh uses for a pull request.
// It is gh's proxy for every host, so no request of a test can leave this machine.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

const HOME = "http://github.localhost/acme/shop";

/** Gives the world's repository the remote `origin`, with its branch `main` pushed. Call it before the daemon starts. */
export async function addGitHub(world) {
  const bare = join(world.root, "shop.git");
  const github = { bare, pulls: [], checks: [], reviews: [], comments: [], threads: [], log: "", refusal: undefined };
  const page = (nodes) => ({ nodes, totalCount: nodes.length, pageInfo: { hasNextPage: false } });
  const owner = { login: "acme" };
  const repository = { id: "R1", name: "shop", owner, viewerPermission: "WRITE", defaultBranchRef: { name: "main" } };

  function answer({ query, variables }) {
    if (query.includes("createPullRequest")) {
      if (github.refusal) return { errors: [{ message: github.refusal }] };
      const number = github.pulls.length + 1;
      github.pulls.push({ ...variables.input, id: `P${number}`, number, url: `${HOME}/pull/${number}`, state: "OPEN" });
      return { data: { createPullRequest: { pullRequest: { id: `P${number}`, url: `${HOME}/pull/${number}` } } } };
    }
    const described = ({ id, number, url, state, baseRefName, headRefName }) => ({
      ...{ id, number, url, state, baseRefName, headRefName, headRepositoryOwner: owner },
      statusCheckRollup: { nodes: [{ commit: { statusCheckRollup: { contexts: page(github.checks) } } }] },
      reviews: page(github.reviews),
      comments: page(github.comments),
    });
    if (query.includes("reviewThreads"))
      return { data: { repository: { pullRequest: { reviewThreads: page(github.threads) } } } };
    if (query.includes("pullRequests(")) {
      const pulls = github.pulls.filter(({ headRefName }) => headRefName === variables.headRefName).map(described);
      return { data: { repository: { pullRequests: page(pulls), defaultBranchRef: { name: "main" } } } };
    }
    return { data: query.includes("repository(") ? { repository } : {} };
  }

  /** Job 7 of run 1 has failed. With an empty archive of logs, gh asks for the job's own. */
  const failure = { name: "unit", status: "completed", conclusion: "failure" };
  const actions = () => ({
    "jobs/7": JSON.stringify({ ...failure, id: 7, run_id: 1, steps: [{ ...failure, number: 1 }] }),
    "jobs/7/logs": github.log,
    "runs/1": JSON.stringify({ ...failure, id: 1, workflow_id: 2 }),
    "runs/1/logs": `PK\x05\x06${"\0".repeat(18)}`,
    "workflows/2": JSON.stringify({ id: 2, name: "CI" }),
  });

  const strays = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const action =
      actions()[request.url.replace("http://api.github.localhost/repos/acme/shop/actions/", "").split("?")[0]];
    if (request.url === "http://api.github.localhost/graphql")
      response.setHeader("content-type", "application/json").end(JSON.stringify(answer(JSON.parse(body))));
    else if (action !== undefined) response.end(action);
    else response.writeHead(404).end(`${strays.push(request.url)}`);
  });
  server.on("connect", (request, socket) => socket.end(`HTTP/1.1 403 ${strays.push(request.url)}\r\n\r\n`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    expect(strays).toEqual([]);
  });

  const proxy = `http://127.0.0.1:${server.address().port}`;
  Object.assign(world.env, {
    GH_HOST: "github.localhost",
    GH_TOKEN: "not-a-secret",
    GH_NO_EXTENSION_UPDATE_NOTIFIER: "1",
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: "127.0.0.1",
  });
  await world.sh(`git config --global user.name Ada; git config --global user.email ada@example.com
    git init -q --bare ${bare}; git remote add origin ${HOME}.git; git remote set-url --push origin ${bare}
    git branch -M main; git push -q origin main`);
  return github;
}

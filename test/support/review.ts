// A review as a client of the protocol sees it.
export async function openReview(world, source = [], cwd = world.project) {
  const client = await world.connect();
  const opened = await client.call("review.open", { source, cwd, follow: true, launch: world.launch });
  const state = () => client.heard("review.changed").at(-1) ?? opened;
  const call = (method, params = {}) => client.call(`review.${method}`, { review: opened.id, ...params });
  return {
    state,
    call,
    until: (condition) => client.until(() => condition(state())),
    files: () => listed(state()),
    /** For a hunk that replaces one line. */
    async lineHunk(file, line) {
      const range = { start: line, count: 1 };
      return { ...file, hunk: { before: range, after: range, version: (await call("file", file)).version } };
    },
  };
}

export const listed = ({ files }) =>
  files.map(({ status, path, staged }) => `${staged ? "staged " : ""}${status} ${path}`);

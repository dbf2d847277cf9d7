// Tells the model about the sandbox, and when a command fails in it, tells the model and the user what to ask for.
import type { Confinement } from "./confinement.ts";

/** Describes the sandbox of this platform, for the model's shell tool. */
export function sandboxDescription(platform: NodeJS.Platform): string {
  const particulars =
    platform === "darwin"
      ? "Temporary files must go in $TMPDIR, because /tmp is closed. There is no network, not even localhost."
      : "/tmp and the package caches are private to the session, and writable. Commands share a private localhost, so a server left in the background answers later commands. A connection to any other host goes through a proxy that asks the user by itself, so ask for network only if a program ignores HTTPS_PROXY.";
  return `Commands run in a sandbox: they can write only in the project, and the user's credentials are hidden. ${particulars} If a command needs more, ask for it with network, writable, credentials or unsandboxed; the user decides.`;
}

/** What a command's sandbox withheld. It is plain data, because it also travels to pi's extension. */
export interface Limits {
  /** `hosts` is the session's private network, from which single hosts can be allowed. */
  network: "none" | "hosts" | "whole";
  /** True when the command could see nothing but the project, and could not write it. */
  readsProjectOnly: boolean;
  /** The credentials that the user has and the command did not get, each with the paths or variables that it lacked. */
  credentials: Record<string, string[]>;
}

export function limitsOf({ network, privateNetwork, hidden, withheld = {} }: Confinement): Limits {
  return {
    network: network ? "whole" : privateNetwork ? "hosts" : "none",
    readsProjectOnly: hidden.includes("/"),
    credentials: withheld,
  };
}

export interface Hint {
  forModel: string;
  forUser: string;
}

/** Only the end of a long output is searched. */
const MAX_CHARACTERS = 20_000;
/** A pipe can hide a failure, and git reports some while it succeeds. Lines like these count whatever the exit code. */
const ERROR_LINE = /^\s*(npm (error|ERR!)|ERR_PNPM|(error|fatal|warning)[: ]|make.*\*\*\*).*/gim;

const WRITE = /.*(read-only file system|resource busy|EROFS).*/i;
const UNREACHABLE =
  /network is unreachable|could(n't| not) resolve (host|proxy)|name resolution|ENOTFOUND|EAI_AGAIN|ENETUNREACH/i;
const REFUSED = /connection refused|could(n't| not) connect|ECONNREFUSED|fetch failed/i;
const PRIVILEGE = /operation not permitted|no new privileges|(docker|podman)\.sock|connect to (the docker daemon|bus)/i;
const SSH =
  /permission denied \(.*publickey|agent socket|(key in|to (your )?(authentication )?)agent|load (public )?key|no private key|agent refused/i;
const UNAUTHORIZED = /\bE?40[13]\b|_40[13]\b|unauthori[sz]ed|authentication (failed|required)/i;
const GIT_LOGIN = /could not read (username|password)|authentication failed for/i;

/** Each credential with what its absence makes a program print. All of a row's patterns must match. */
const CREDENTIAL_SIGNS: [name: string, ...signs: RegExp[]][] = [
  ["ssh-agent", SSH],
  ["ssh", SSH],
  ["gpg", /^gpg: |gpg failed to sign/m],
  ["git", GIT_LOGIN],
  ["netrc", GIT_LOGIN],
  ["github", /gh auth login|could not read username for 'https:\/\/github/i],
  ["npm", /ENEEDAUTH/],
  ["npm", /npm|yarn/i, UNAUTHORIZED],
  ["cargo", /cargo login|no token found/],
  ["python", /pip|twine|pypi|\/simple\//i, UNAUTHORIZED],
  ["python", /user for .*:|no matching distribution/i],
  ["docker", /docker login|pull access denied/],
  ["kubernetes", /kubeconfig|localhost:8080 was refused/i],
  ["aws", /unable to locate credentials|could not load credentials|NoCredential/i],
  ["gcloud", /gcloud auth|default credentials/i],
  ["azure", /az login/],
];

/** Returns what to tell the model and the user, or undefined if nothing in the output points to the sandbox. */
export function hintFor({ output, failed }: { output: string; failed: boolean }, limits: Limits): Hint | undefined {
  const end = output.slice(-MAX_CHARACTERS);
  if (limits.readsProjectOnly)
    return /no such file|not found|read-only file system/i.test(end) ? PROJECT_ONLY : undefined;
  const text = failed ? end : (end.match(ERROR_LINE) ?? []).join("\n");
  const hints = [credentialHint(text, limits), writeHint(text), networkHint(text, limits)].filter((hint) => !!hint);
  if (hints.length === 0) return PRIVILEGE.test(text) ? NO_PRIVILEGE : undefined;
  return {
    forModel: hints.map(({ forModel }) => forModel).join("\n"),
    forUser: hints.map(({ forUser }) => forUser).join("\n"),
  };
}

const PROJECT_ONLY: Hint = {
  forModel:
    "This command ran without asking, so it could only read the project. If it needs a path elsewhere, or has to write, spell that path out in the command, and the user will be asked.",
  forUser:
    "The command could only read the project, since it ran without asking. The agent can ask for more by naming the path.",
};

const NO_PRIVILEGE: Hint = {
  forModel:
    "The sandbox may be the cause, as it withholds privileges and other programs' sockets. If so, run it again with unsandboxed.",
  forUser:
    "The sandbox may have denied the command a privilege or a socket. The agent can ask to run it outside the sandbox.",
};

function networkHint(text: string, { network }: Limits): Hint | undefined {
  if (network === "whole" || !(UNREACHABLE.test(text) || REFUSED.test(text))) return undefined;
  if (network === "none" || UNREACHABLE.test(text)) {
    const cause =
      network === "none"
        ? "The sandbox has no network"
        : "The sandbox reaches hosts only through HTTPS_PROXY, which this program seems to ignore";
    return {
      forModel: `${cause}. If it needs the network, run it again with network.`,
      forUser: `${cause}. The agent can ask for the whole network, or \`--allow network\` gives it.`,
    };
  }
  const port = /(?:localhost|127\.0\.0\.1)(?::|'?,? port[ =])(\d+)/.exec(text)?.[1] ?? "PORT";
  const grant = `\`awb grant --host localhost:${port}\``;
  return {
    forModel: `In the sandbox, localhost is the session's own. To reach a server of the user's, ask them to run ${grant}, or run it again with network.`,
    forUser: `A connection was refused in the sandbox. If it was meant for a server of yours, ${grant} opens that.`,
  };
}

function writeHint(text: string): Hint | undefined {
  const [line] = WRITE.exec(text) ?? [];
  if (!line) return undefined;
  // A script has no use for one file of `.git`, so the whole folder is named.
  const path = /(?<=['"‘` ])(\/|\.git\b)[^'"’`\s:,]*/
    .exec(line.replace(/^[^\s:]*: /, " "))?.[0]
    .replace(/(?<=\.git)\/.*/, "");
  const lasting = path?.endsWith(".git") ? "" : ", or `sandbox.writable` in the config opens a folder for good";
  return {
    forModel: `The sandbox kept the command from writing ${path ?? "a path"}. If it has to, run it again with writable, naming that path or its folder.`,
    forUser: `The sandbox kept the command from writing ${path ?? "a path"}. The agent can ask for it${lasting}.`,
  };
}

function credentialHint(text: string, { credentials }: Limits): Hint | undefined {
  const bySigns = CREDENTIAL_SIGNS.filter(([, ...signs]) => signs.every((sign) => sign.test(text))).map(
    ([name]) => name,
  );
  const byMention = Object.keys(credentials).filter((name) => credentials[name]?.some((each) => text.includes(each)));
  const [first, ...others] = [...new Set([...bySigns, ...byMention])].filter((name) =>
    Object.hasOwn(credentials, name),
  );
  if (!first) return undefined;
  const otherwise = others.length > 0 ? `, or failing that ${JSON.stringify(others)}` : "";
  return {
    forModel: `The sandbox hides the user's credentials, which may be the cause. If so, run it again with credentials: ["${first}"]${otherwise}.`,
    forUser: `The command may need the credential ${first}, which the sandbox hides. The agent can ask for it, or \`awb grant --credential ${first}\` opens it in this project.`,
  };
}

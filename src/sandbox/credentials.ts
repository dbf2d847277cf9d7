// Lists where programs keep credentials, in files and in variables, and removes them from files of mixed settings.
import { readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isFile, orNothing, tryStat } from "../platform/disk.ts";
import { withHome } from "../platform/paths.ts";

type Environment = Record<string, string | undefined>;

/** A path starts with `~` or with a variable, such as `$CARGO_HOME`. Lists have white space between their items. */
interface Kind {
  /** The files and folders that are hidden whole. */
  secret?: string;
  /** The files that also hold settings which a tool needs. Only their secrets are removed. */
  mixed?: string;
  /** Matches the variables that open along with the files. */
  variables?: RegExp;
}

const CONFIG = "$XDG_CONFIG_HOME";
const DATA = "$XDG_DATA_HOME";
const SUPPORT = "~/Library/Application%20Support";

const KINDS: Record<string, Kind> = {
  ssh: { secret: "~/.ssh" },
  "ssh-agent": {},
  gpg: { secret: "~/.gnupg $GNUPGHOME" },
  git: {
    secret: `~/.git-credentials ${CONFIG}/git/credentials`,
    mixed: `~/.gitconfig ${CONFIG}/git/config $GIT_CONFIG_GLOBAL`,
    variables: /^GIT_/,
  },
  netrc: { secret: "~/.netrc $NETRC ~/.authinfo" },
  github: { secret: `${CONFIG}/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml ${CONFIG}/hub`, variables: /^(GH|GITHUB)_/ },
  gitlab: { secret: `${CONFIG}/glab-cli`, variables: /^(GITLAB|GLAB)_/ },
  npm: {
    mixed: `~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml ${CONFIG}/pnpm/rc
      ${CONFIG}/pnpm/auth.ini`,
    variables: /^(P?NPM|NODE_AUTH|YARN|BUN)_/i,
  },
  cargo: {
    secret: "$CARGO_HOME/credentials $CARGO_HOME/credentials.toml",
    mixed: "$CARGO_HOME/config $CARGO_HOME/config.toml",
    variables: /^CARGO_/,
  },
  python: {
    secret: `~/.pypirc ${CONFIG}/pypoetry/auth.toml ${DATA}/python_keyring ${DATA}/uv/credentials`,
    mixed: `${CONFIG}/pip/pip.conf ~/.pip/pip.conf $PIP_CONFIG_FILE ${CONFIG}/uv/uv.toml ~/.condarc`,
    variables: /^(PIP|UV|TWINE|POETRY|PYPI)_/,
  },
  ruby: {
    secret: `~/.gem/credentials ${DATA}/gem/credentials`,
    mixed: "~/.gemrc ~/.bundle/config",
    variables: /^(GEM|BUNDLE)_/,
  },
  java: {
    secret: "~/.m2/settings-security.xml ~/.ivy2/.credentials ~/.sbt/.credentials",
    mixed: "~/.m2/settings.xml $GRADLE_USER_HOME/gradle.properties",
    variables: /^(MAVEN|ORG_GRADLE)_/,
  },
  php: { secret: `~/.composer/auth.json ${CONFIG}/composer/auth.json`, variables: /^COMPOSER_/ },
  docker: { secret: `$DOCKER_CONFIG/config.json ${CONFIG}/containers/auth.json`, variables: /^DOCKER_/ },
  kubernetes: { secret: `~/.kube $KUBECONFIG ${CONFIG}/helm/registry ${CONFIG}/helm/repositories.yaml` },
  aws: { secret: "~/.aws $AWS_SHARED_CREDENTIALS_FILE ~/.s3cfg", variables: /^AWS_/ },
  gcloud: {
    secret: `${CONFIG}/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.boto`,
    variables: /^GOOGLE_/,
  },
  azure: { secret: "~/.azure $AZURE_CONFIG_DIR", variables: /^(AZURE|ARM)_/ },
  hosting: {
    secret: `${CONFIG}/doctl ${CONFIG}/hcloud ${CONFIG}/netlify ${CONFIG}/rclone ${CONFIG}/.wrangler/config ~/.fly/config.yml
      ${DATA}/com.vercel.cli ~/.oci ~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json`,
  },
  databases: { secret: "~/.pgpass ~/.mylogin.cnf", mixed: "~/.my.cnf", variables: /^(PG|MYSQL_|DATABASE_)/ },
  huggingface: {
    secret: "$XDG_CACHE_HOME/huggingface/token $XDG_CACHE_HOME/huggingface/stored_tokens $HF_HOME/token",
    variables: /^HF_/,
  },
  passwords: {
    secret: `~/.password-store $PASSWORD_STORE_DIR ${DATA}/keyrings ${DATA}/kwalletd ~/Library/Keychains ~/.vault-token
      ${CONFIG}/op ${CONFIG}/sops/age ${CONFIG}/Bitwarden%20CLI`,
  },
  browsers: {
    secret: `~/.mozilla ${CONFIG}/mozilla ~/.librewolf ~/.thunderbird ~/.pki ${CONFIG}/google-chrome ${CONFIG}/chromium
      ${CONFIG}/google-chrome-beta ${CONFIG}/BraveSoftware ${CONFIG}/microsoft-edge ${CONFIG}/vivaldi ${CONFIG}/opera
      ~/snap/firefox ~/snap/chromium ~/.var/app/org.mozilla.firefox ~/.var/app/com.google.Chrome
      ~/.var/app/org.chromium.Chromium ~/.var/app/com.brave.Browser ~/Library/Cookies ~/Library/Safari ${SUPPORT}/Firefox
      ${SUPPORT}/Google/Chrome ${SUPPORT}/Chromium ${SUPPORT}/BraveSoftware ${SUPPORT}/Microsoft%20Edge`,
  },
  history: { secret: `~/.bash_history ~/.zsh_history ${DATA}/fish/fish_history` },
  pi: { secret: "$PI_CODING_AGENT_DIR/auth.json", mixed: "$PI_CODING_AGENT_DIR/models.json" },
  claude: {
    secret: "$CLAUDE_CONFIG_DIR/.credentials.json ~/.claude.json $CLAUDE_CONFIG_DIR/.claude.json",
    mixed: "$CLAUDE_CONFIG_DIR/settings.json",
    variables: /^(ANTHROPIC|CLAUDE)_/,
  },
  codex: {
    secret: "$CODEX_HOME/auth.json $CODEX_HOME/.credentials.json $CODEX_HOME/shell_snapshots",
    mixed: "$CODEX_HOME/config.toml",
    variables: /^(OPENAI|CODEX)_/,
  },
  gemini: {
    secret: `$GEMINI_CLI_HOME/.gemini/oauth_creds.json $GEMINI_CLI_HOME/.gemini/mcp-oauth-tokens.json
      $GEMINI_CLI_HOME/.gemini/gemini-credentials.json $GEMINI_CLI_HOME/.gemini/.env`,
    mixed: "$GEMINI_CLI_HOME/.gemini/settings.json",
    variables: /^GEMINI_|^GOOGLE_API_KEY$/,
  },
  opencode: {
    secret: `${DATA}/opencode/auth.json ${DATA}/opencode/mcp-auth.json`,
    mixed: `${CONFIG}/opencode/opencode.json ${CONFIG}/opencode/opencode.jsonc`,
    variables: /^OPENCODE_/,
  },
  copilot: { secret: `${CONFIG}/github-copilot` },
};

export const CREDENTIAL_NAMES: string[] = Object.keys(KINDS);

/** Where each variable leads when it is not set. */
const USUAL_FOLDERS: Record<string, string> = {
  XDG_CONFIG_HOME: "~/.config",
  XDG_DATA_HOME: "~/.local/share",
  XDG_CACHE_HOME: "~/.cache",
  CARGO_HOME: "~/.cargo",
  GRADLE_USER_HOME: "~/.gradle",
  DOCKER_CONFIG: "~/.docker",
  PI_CODING_AGENT_DIR: "~/.pi/agent",
  CLAUDE_CONFIG_DIR: "~/.claude",
  CODEX_HOME: "~/.codex",
  GEMINI_CLI_HOME: "~",
};

const SECRET_VARIABLE =
  /(^|_)((AUTH|ACCESS|API)?TOKEN|SECRETS?|(PG)?PASS(WORD|WD|PHRASE)?|(API|ACCESS|PRIVATE|SECRET|SIGNING)_?KEY|CREDENTIALS?)(_|$)|_(KEY|AUTH|PAT|PWD)$|^(GIT_ASKPASS|BW_SESSION|OP_SESSION_.*|OPENCODE_(AUTH|CONFIG)_CONTENT|BUNDLE_.*__(COM|ORG|IO|NET))$/i;
/** These variables say how or where a secret is kept, and do not hold one. */
const ABOUT_A_SECRET = /_(FILE|PATH|DIR|URL|PROVIDERS?|HELPER|LIMIT|ALWAYS_AUTH)$/i;
/** Matches the name and password in a URL. Over HTTP, a name alone may be a token. */
const URL_LOGIN = /(?<=https?:\/\/)[^\s/@"'${]+@|(?<=[a-z]:\/\/)[^\s/@:"']*:[^\s/@"'$]+@/gi;
const SECRET_WORD = String.raw`(?:token|password|passphrase|secret|(?:api|access|private|signing\.)[_-]?key|_auth|authident|authorization)`;
/** Each of these matches a secret in some format of settings, and has the text that takes its place. */
const SECRET_SETTINGS: [RegExp, string][] = [
  [URL_LOGIN, ""],
  [new RegExp(String.raw`^[ \t]*(?:\S*${SECRET_WORD}|key|\S+:key|extraheader)["']?[ \t]*=.*$`, "gim"), ""],
  [new RegExp(String.raw`^[ \t]*(?:[\w.-]*${SECRET_WORD}|BUNDLE_\w+__(?:COM|ORG|IO|NET)):[ \t].*$`, "gim"), ""],
  [
    new RegExp(String.raw`(${SECRET_WORD}"\s*:\s*|\b(?:token|password) *= *|_authToken"? +)"(?:[^"\\\n]|\\.)+"`, "gi"),
    '$1""',
  ],
  [/(<(password|passphrase)>)[^<]+/gi, "$1"],
  [/(<name>[\w-]*(?:token|authorization)<\/name>\s*<value>)[^<]+/gi, "$1"],
];

export interface CredentialFile {
  name: string;
  /** The file or folder, with links resolved. */
  path: string;
  /** For a file that also holds other settings, its text without the secrets. */
  redacted?: string;
}

export function withoutSecrets(text: string): string {
  return SECRET_SETTINGS.reduce((rest, [secret, substitute]) => rest.replace(secret, substitute), text);
}

/** Lists the credentials that exist now. `more` are further paths to hide, each of which is its own name. */
export function credentialFiles(env: Environment, home: string, more: string[] = []): CredentialFile[] {
  function existing(written: string): string[] {
    const [, variable = "", rest = ""] = /^\$(\w+)(.*)/.exec(written) ?? [];
    // The usual folder counts even when the variable leads elsewhere, because an older login may still be there.
    const starts = variable ? [...(env[variable]?.split(":") ?? []), USUAL_FOLDERS[variable] ?? ""] : [written];
    return starts
      .map((start) => withHome(start, home))
      .filter((start) => isAbsolute(start))
      .map((start) => join(start, rest))
      .flatMap((path) => (tryStat(path) && orNothing(() => realpathSync.native(path))) || []);
  }
  const all = (list = "") => [...new Set(list.split(/\s+/).flatMap((item) => existing(decodeURI(item))))];

  return [
    ...Object.entries(KINDS).flatMap(([name, { secret, mixed }]) => [
      ...all(secret).map((path) => ({ name, path })),
      ...all(mixed).flatMap((path) => {
        const redacted = redactedFile(path);
        return redacted === undefined ? [] : { name, path, redacted };
      }),
    ]),
    ...more.flatMap((name) => existing(name).map((path) => ({ name, path }))),
  ].filter(({ path }) => !path.startsWith("/dev/"));
}

const redactions = new Map<string, { version: string; redacted?: string }>();

/** Returns a file's text without its secrets, or undefined if it has none. Some run to megabytes, so this remembers. */
function redactedFile(path: string): string | undefined {
  const stat = tryStat(path);
  const version = `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
  if (redactions.get(path)?.version !== version) {
    const text = (isFile(path) && orNothing(() => readFileSync(path, "utf8"))) || "";
    const redacted = withoutSecrets(text);
    redactions.set(path, { version, redacted: redacted === text ? undefined : redacted });
  }
  return redactions.get(path)?.redacted;
}

/**
 * Returns the changes that take the secrets out of an environment; undefined removes a variable. `opened` holds names
 * of credentials and of single variables, which are left alone.
 */
export function hiddenVariables(env: Environment, opened: string[]): Environment {
  const isOpen = (variable: string) =>
    opened.some((name) => name === variable || KINDS[name]?.variables?.test(variable));
  return Object.fromEntries(
    Object.entries(env).flatMap(([variable, value = ""]): [string, string | undefined][] => {
      if (isOpen(variable)) return [];
      if (SECRET_VARIABLE.test(variable) && !ABOUT_A_SECRET.test(variable)) return [[variable, undefined]];
      const redacted = value.replace(URL_LOGIN, "");
      return redacted === value ? [] : [[variable, redacted]];
    }),
  );
}

/** Returns the name under which to ask for a variable: that of the credential that it goes with, or else its own. */
export function credentialOfVariable(variable: string): string {
  return CREDENTIAL_NAMES.find((name) => KINDS[name]?.variables?.test(variable)) ?? variable;
}

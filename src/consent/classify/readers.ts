// Lists the programs that only read, with the options, both GNU and BSD, that would make each do more.
import type { Reader } from "./options.ts";

const MAX_SCRIPT_CHARACTERS = 2000;
const DELIMITED = String.raw`(?:[^\\\n/[]|\\[^\n]|\[\^?[^\n/\]\[\\]+\])*`;
const ADDRESS = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${DELIMITED}/I?)`;
const SUBSTITUTION = ["/", "|", "#", ","].map((mark) => {
  const [pattern, replacement] = [DELIMITED.replaceAll("/", mark), String.raw`(?:[^\\\n${mark}]|\\[^\n])*`];
  return `s[${mark}]${pattern}[${mark}]${replacement}[${mark}][gpiI\\d]*`;
});
/** Matches one sed command, with its address, that does not write, read a file or execute. */
const SED_STEP = new RegExp(
  String.raw`(?:${ADDRESS}(?:,${ADDRESS})? ?)?(?:! ?)?(?:\{|(?:[pdqnNlPDhHgGx=}]|${SUBSTITUTION.join("|")}) *(?=[;\n}]|$))[\s;]*`,
  "gy",
);

function sedOnlyPrints(script: string): boolean {
  return script.length < MAX_SCRIPT_CHARACTERS && script.trim().replaceAll(SED_STEP, "") === "";
}

function awkOnlyPrints(script: string): boolean {
  // After `print`, a `>` may be a redirection. Before it, it can only compare.
  return (
    script.length < MAX_SCRIPT_CHARACTERS &&
    !/system|getline|ENVIRON|ARG[CV]|SYMTAB|@|\\\n|print.*>/s.test(script) &&
    !script.replaceAll("||", "").includes("|")
  );
}

const TEXT: Reader = { text: true };
const CHECKSUM: Reader = { readsUnnamed: "-c --check" };
const GREP: Reader = {
  readsUnnamed: "-R -S --dereference-recursive --exclude-from",
  values: "ABCDdem",
  files: "f",
  script: "-e -f --regexp --file",
};
const AWK: Reader = {
  values: "Fv",
  known: /^-[Fv]/,
  script: "",
  onlyPrints: awkOnlyPrints,
  seemsToAct: /system|getline|ENVIRON|@|print[^;}]*(>|\|\s*["a-z])/,
};
const FD: Reader = {
  acts: "-x -X -l --exec --exec-batch --list-details",
  readsUnnamed: "-L -C --follow --base-directory",
  values: "deEtS",
};

export const READERS: ReadonlyMap<string, Reader> = new Map(
  Object.entries({
    awk: AWK,
    basename: TEXT,
    cat: {},
    cksum: CHECKSUM,
    cmp: { values: "in" },
    column: { values: "cos" },
    comm: {},
    cut: { values: "bcdf" },
    diff: { acts: "-l --paginate", readsUnnamed: "-r --recursive", values: "CUIWx", files: "X" },
    dirname: TEXT,
    du: { readsUnnamed: "-L --dereference --files0-from", values: "dB", files: "X" },
    egrep: GREP,
    expr: TEXT,
    fd: FD,
    fdfind: FD,
    fgrep: GREP,
    file: { acts: "-C -z -Z --compile --uncompress", readsUnnamed: "-f -m -M --files-from --magic-file" },
    fold: { values: "w" },
    gawk: AWK,
    grep: GREP,
    head: { values: "cn" },
    hexdump: { values: "ns", files: "f" },
    id: TEXT,
    jq: {
      neverActs: true,
      known: /^-[CMRSacejnrs]+$|^--(raw-output|compact-output|slurp|sort-keys|exit-status|null-input|tab)$/,
      script: "",
      onlyPrints: (script: string) => !/(?<![.\w])(env|ENV|import|include|modulemeta)\b/.test(script),
    },
    ls: { readsUnnamed: "-L --dereference" },
    md5sum: CHECKSUM,
    nl: { values: "bnsvw" },
    nproc: TEXT,
    od: { values: "AjNt" },
    paste: { values: "d" },
    readlink: {},
    realpath: {},
    rev: {},
    rg: {
      acts: "-z --pre --hostname-bin --search-zip",
      readsUnnamed: "-L --follow --ignore-file",
      values: "ABCEMTdegjmrt",
      files: "f",
      script: "-e -f --regexp --file --files",
    },
    sed: {
      acts: "-i -I -f --in-place --file",
      values: "e",
      known: /^-[nErsuz]*(e.*)?$|^--(quiet|silent|regexp-extended)$/s,
      script: "-e --expression",
      onlyPrints: sedOnlyPrints,
      seemsToAct: /(^|[^a-zA-Z])[gpiI]*[wWer][gpiI]*([\s;}]|$)|(^|[;{\d$])\s*[wW]/,
    },
    seq: TEXT,
    sha1sum: CHECKSUM,
    sha256sum: CHECKSUM,
    shasum: CHECKSUM,
    sleep: TEXT,
    sort: {
      acts: "-o -T --output --temporary-directory --compress-program",
      readsUnnamed: "--files0-from",
      values: "ktS",
    },
    stat: { values: "c" },
    tac: { values: "s" },
    tail: { values: "cn" },
    tr: TEXT,
    tree: { acts: "-o -R", readsUnnamed: "-l --fromfile" },
    uname: TEXT,
    uniq: { values: "fsw", inputs: 1 },
    wc: { readsUnnamed: "--files0-from" },
    which: TEXT,
    whoami: TEXT,
    xxd: { known: /^-([bipu]|[cgls]\d*)$/, values: "cgls", inputs: 1 },
  }),
);

// The File tab, which shows one file read-only and can open it in an editor.

import { Binary, Ellipsis, Files, PanelLeft } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useState } from "react";
import type { FileContent } from "../../../src/protocol/files.ts";
import { imageTypeOf } from "../../../src/protocol/image-types.ts";
import { formatBytes } from "../../../src/protocol/wording.ts";
import { Markdown, OpenPath } from "../../code/markdown.tsx";
import { call } from "../../daemon/connection.ts";
import { useCall, useDiskVersion } from "../../daemon/use-call.ts";
import { notify } from "../../state/notices.ts";
import { useHost } from "../../state/scope.ts";
import { baseName } from "../../state/sessions.ts";
import { useStored } from "../../state/stored.ts";
import { openTab, previewFile, resolveFileTab, type TabProps, updateWorkPanel, workPanels } from "../../state/tabs.ts";
import { Button } from "../../ui/button.tsx";
import { copy } from "../../ui/copy.tsx";
import { Empty, Problem } from "../../ui/empty.tsx";
import { IconButton } from "../../ui/icon-button.tsx";
import { pick } from "../../ui/picker.tsx";
import { Picture } from "../picture.tsx";
import { Code } from "./code.tsx";

const SHOWN_CRUMBS = 2;

const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/"));

async function browse(session: string, path: string): Promise<void> {
  const { entries } = await call("files.list", { session, path, ignored: workPanels.get(session).ignored });
  const choices = entries.map((entry) => ({
    label: baseName(entry.path) + (entry.folder ? "/" : ""),
    run: () => (entry.folder ? browse(session, entry.path) : previewFile(session, entry.path)),
  }));
  pick(baseName(path), choices);
}

/** Shows the file's path. Clicking a folder lists its entries, and clicking the file lists the ones beside it. */
function Breadcrumbs({ session, file: { path, root } }: { session: string; file: FileContent }): ReactNode {
  const places = [path];
  for (let at = path; at.length > root.length; at = folderOf(at)) places.unshift(folderOf(at));
  return (
    <nav className="crumbs grow" aria-label="Breadcrumbs">
      {[root, ...places.slice(1).slice(-SHOWN_CRUMBS)].map((place, index) => (
        <Fragment key={place}>
          {index === 1 && places.length > SHOWN_CRUMBS + 1 && "/…"}
          {index > 0 && "/"}
          <Button className="quiet" onClick={() => browse(session, place === path ? folderOf(path) : place)}>
            <span className="clip">{baseName(place)}</span>
          </Button>
        </Fragment>
      ))}
    </nav>
  );
}

function TreeToggle({ session }: { session: string }): ReactNode {
  const { tree } = useStored(workPanels, session);
  return (
    <IconButton
      icon={PanelLeft}
      label="File tree"
      aria-pressed={tree}
      onClick={() => updateWorkPanel(session, { tree: !tree })}
    />
  );
}

function ImageFile({ session, file, mimeType }: { session: string; file: FileContent; mimeType: string }): ReactNode {
  const { path, bytes, modifiedAt } = file;
  const { data, error } = useCall("files.image", { session, path }, `${bytes} ${modifiedAt}`);
  return (
    <>
      <Problem text={error} />
      <div className="scroll padded">{data && <Picture {...data} mimeType={mimeType} label={baseName(path)} />}</div>
    </>
  );
}

function OpenFile({ session, tab, path }: TabProps & { path: string }): ReactNode {
  const { line } = tab;
  const host = useHost();
  const version = useDiskVersion(session, path);
  const { data, error } = useCall("files.read", { session, path }, version);
  const [showsBlame, setShowsBlame] = useState(false);
  const blame = useCall("blame.file", showsBlame && data?.kind === "code" && { host, path: data.path }, version);
  const [file, setFile] = useState(data);
  if (data && data !== file && (data.kind !== "missing" || !file)) setFile(data);
  const [isSource, setSource] = useState(line !== undefined);
  const [cursor, setCursor] = useState(1);
  const isMarkdown = /\.(md|markdown)$/i.test(path) && file?.kind === "code";
  const imageType = file?.kind === "missing" ? undefined : imageTypeOf(path);
  const hasTwoViews = isMarkdown || (imageType !== undefined && file !== undefined && file.kind !== "binary");
  const isPicture = imageType !== undefined && !(hasTwoViews && isSource);
  const realPath = data?.path ?? path;
  useEffect(() => {
    if (realPath !== path) resolveFileTab(session, tab, realPath);
  }, [session, tab, path, realPath]);

  const open = (place: "neovim" | "editor" | "folder") =>
    call("files.open", { session, path, line: cursor, in: place });
  // The daemon refuses these for a remote file, and says why.
  const hint = host && `not for files on ${host}`;
  const actions = [
    { label: "Open in an external editor", hint, run: () => open("editor") },
    { label: "Reveal in its folder", hint, run: () => open("folder") },
    { label: "Copy the path", run: () => copy(path) },
    {
      label: "Review its uncommitted changes",
      run: () => openTab(session, { kind: "review", source: "working", path, root: file?.root }),
    },
  ];
  const follow = (link: string, at?: number) =>
    previewFile(session, link.startsWith("/") ? link : `${folderOf(path)}/${link}`, at);

  return (
    <>
      <div className="bar tools wrap">
        <TreeToggle session={session} />
        {file ? <Breadcrumbs session={session} file={file} /> : <span className="grow" />}
        {hasTwoViews && (
          <button type="button" className="quiet" onClick={() => setSource(!isSource)}>
            {isSource ? "Preview" : "Source"}
          </button>
        )}
        {file?.kind === "code" && (isSource || !hasTwoViews) && (
          <button type="button" className="quiet" aria-pressed={showsBlame} onClick={() => setShowsBlame(!showsBlame)}>
            Blame
          </button>
        )}
        <Button
          className="quiet"
          aria-label="Open in Neovim"
          onClick={() => open("neovim").then(() => notify("Opened in Neovim."))}
        >
          Neovim
        </Button>
        <IconButton
          icon={Ellipsis}
          label="File actions"
          disabled={!file && !error}
          onClick={() => pick(baseName(path), actions)}
        />
      </div>
      <Problem text={error ?? blame.error} />
      {data?.kind === "missing" && (
        <p className="banner warning" role="status">
          {file?.kind === "missing"
            ? "This file does not exist."
            : "Stale: this file has been deleted. This is what it last held."}
        </p>
      )}
      {file && isPicture && <ImageFile session={session} file={file} mimeType={imageType} />}
      {file?.kind === "binary" && !isPicture && (
        <Empty icon={Binary} title="A binary file">
          <p>{formatBytes(file.bytes)}</p>
        </Empty>
      )}
      {file?.kind === "large" && !isPicture && (
        <>
          <p className="banner">At {formatBytes(file.bytes)} this file is shown plain, and only up to 1 MB.</p>
          <pre className="scroll plain">{file.start}</pre>
        </>
      )}
      {file?.kind === "code" &&
        !isPicture &&
        (isMarkdown && !isSource ? (
          <div className="scroll padded">
            <OpenPath value={follow}>
              <Markdown text={file.lines.map(({ text }) => text).join("\n")} />
            </OpenPath>
          </div>
        ) : (
          <Code session={session} file={file} blame={blame.data} line={line} onLine={setCursor} />
        ))}
    </>
  );
}

export function FileTab({ session, tab }: TabProps): ReactNode {
  if (tab.path) return <OpenFile session={session} tab={tab} path={tab.path} />;
  return (
    <>
      <div className="bar tools">
        <TreeToggle session={session} />
      </div>
      <Empty icon={Files} title="Open a file">
        <p>Click one in the tree for a preview, or double-click to keep it.</p>
      </Empty>
    </>
  );
}

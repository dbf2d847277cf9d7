// Shows the files of all roots as a tree. A folder is read when it is opened.
import { ChevronRight, EyeOff, FolderIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { FileEntry } from "../../../src/protocol/files.ts";
import { useCall, useDiskVersion } from "../../daemon/use-call.ts";
import { editRoots } from "../../sessions/roots.tsx";
import { baseName, rootedPath, useSessions } from "../../state/sessions.ts";
import { useStored } from "../../state/stored.ts";
import { openTab, previewFile, updateWorkPanel, workPanels } from "../../state/tabs.ts";
import { Problem } from "../../ui/empty.tsx";
import { IconButton } from "../../ui/icon-button.tsx";
import { moveFocus } from "../../ui/keys.ts";
import { FileIcon } from "./icon.tsx";

const BADGES = { M: "modified", A: "added", D: "deleted", "?": "untracked" };

interface Place {
  session: string;
  depth: number;
  current?: string;
}

function Entry({
  entry: { path, folder, ignored, badge },
  note,
  ...place
}: Place & { entry: FileEntry; note?: string }): ReactNode {
  const { session, depth, current } = place;
  const [chosen, setChosen] = useState<boolean>();
  const leadsToCurrent = depth === 0 || (current?.startsWith(`${path}/`) ?? false);
  if (chosen === undefined && leadsToCurrent) setChosen(true);
  const isOpen = folder && chosen === true;
  function press(event: KeyboardEvent): void {
    if (folder && /^Arrow(Left|Right)$/.test(event.key)) setChosen(event.key === "ArrowRight");
  }
  return (
    <>
      <button
        type="button"
        role="treeitem"
        className={ignored ? "dim" : ""}
        style={{ paddingLeft: 6 + depth * 12 }}
        title={path}
        tabIndex={depth === 0 ? 0 : -1}
        aria-level={depth + 1}
        aria-expanded={folder ? isOpen : undefined}
        aria-selected={path === current}
        onClick={() => (folder ? setChosen(!isOpen) : previewFile(session, path))}
        onDoubleClick={() => folder || openTab(session, { kind: "file", path, pinned: true })}
        onKeyDown={press}
      >
        {folder && <ChevronRight className="chevron" />}
        {folder ? <FolderIcon className="is-Comment" /> : <FileIcon path={path} />}
        <span className="grow clip">
          {baseName(path)} <small>{note}</small>
        </span>
        {badge && (
          <span className={`badge ${BADGES[badge]}`} role="img" aria-label={BADGES[badge]}>
            {badge}
          </span>
        )}
      </button>
      {isOpen && <Folder {...place} path={path} depth={depth + 1} />}
    </>
  );
}

function Folder({ path, ...place }: Place & { path: string }): ReactNode {
  const { session } = place;
  const { ignored } = useStored(workPanels, session);
  const { data, error } = useCall("files.list", { session, path, ignored }, useDiskVersion(session, path));
  return (
    <>
      <Problem text={error} />
      {data?.entries.map((entry) => (
        <Entry key={entry.path} entry={entry} {...place} />
      ))}
      {Boolean(data?.more) && <small>and {data?.more} more, which the filter finds</small>}
    </>
  );
}

export function Tree({ session, hidden, current }: { session: string; hidden: boolean; current?: string }): ReactNode {
  const roots = useSessions(({ byId }) => byId[session]?.roots) ?? [];
  const { ignored } = useStored(workPanels, session);
  const [text, setText] = useState("");
  const found = useCall("files.find", text !== "" && { session, text });
  const entry = (path: string, folder: boolean, note?: string) => (
    <Entry
      key={path}
      entry={{ path, folder, ignored: false }}
      note={note}
      session={session}
      depth={0}
      current={current}
    />
  );
  return (
    <nav
      className="tree"
      aria-label="Files"
      hidden={hidden}
      onKeyDown={(event) => moveFocus(event, "input, [role=treeitem]")}
    >
      <div className="bar">
        <input
          type="search"
          className="grow"
          aria-label="Filter files"
          placeholder="Filter"
          onKeyDown={({ key }) => key === "Enter" && found.data?.[0] && previewFile(session, found.data[0])}
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <IconButton
          icon={EyeOff}
          label="Show ignored files"
          aria-pressed={ignored}
          onClick={() => updateWorkPanel(session, { ignored: !ignored })}
        />
      </div>
      <Problem text={found.error} />
      {text && (
        <div className="scroll" role="tree" aria-label="Files that fit">
          {found.data?.map((path) => entry(path, false, rootedPath(session, path.slice(0, path.lastIndexOf("/")))))}
          {found.data?.length === 0 && <p className="dim">No file fits.</p>}
        </div>
      )}
      <div className="scroll" role="tree" aria-label="Roots" hidden={text !== ""}>
        {roots.map(({ path, available }) =>
          available ? (
            entry(path, true)
          ) : (
            <button key={path} type="button" className="link" onClick={() => editRoots(session)}>
              {baseName(path)} is unavailable: relocate…
            </button>
          ),
        )}
        {roots.length === 0 && (
          <button type="button" className="link" onClick={() => editRoots(session)}>
            Attach a folder…
          </button>
        )}
      </div>
    </nav>
  );
}

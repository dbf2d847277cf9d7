// The Artifacts tab, which lists and shows a turn's patches, images and long outputs.

import { Download, FileDiff, Image, Package, ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import type { Artifact } from "../../src/protocol/artifacts.ts";
import { extensionOf } from "../../src/protocol/image-types.ts";
import { Output, Patch } from "../code/output.tsx";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { useFeed } from "../state/feed.ts";
import { useHost } from "../state/scope.ts";
import { withTilde } from "../state/sessions.ts";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Empty, Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Picture } from "./picture.tsx";
import { useTurnChoice } from "./turn-choice.tsx";

const ICONS = { patch: FileDiff, image: Image, output: ScrollText };

/** Two roots can have the same patch, so the id alone does not name a row. */
const replyKey = ({ id, folder }: Artifact) => (folder ? `${id} ${folder}` : id);

async function download({ id, kind, mimeType }: Artifact): Promise<void> {
  const { base64 } = await call("artifacts.get", { id });
  const extension = { patch: "patch", output: "txt", image: extensionOf(mimeType) }[kind];
  const href = `data:application/octet-stream;base64,${base64}`;
  Object.assign(document.createElement("a"), { href, download: `${id.slice(0, 12)}.${extension}` }).click();
}

function ImageContent({ artifact: { id, title, mimeType } }: { artifact: Artifact }): ReactNode {
  const { data, error } = useCall("artifacts.get", { id });
  if (!data) return <Problem text={error} />;
  return (
    <div className="padded">
      <Picture {...data} mimeType={mimeType} label={title} />
    </div>
  );
}

function TextContent({ artifact: { id, folder, kind } }: { artifact: Artifact }): ReactNode {
  const { data, error } = useCall("blobs.get", { blob: id });
  const host = useHost();
  if (!data) return <Problem text={error} />;
  if (kind === "output") return <Output text={data.text} />;
  return (
    <>
      {folder && (
        <p className="banner">
          For <code>git apply</code> in <code>{withTilde(folder, host)}</code>
          {host && ` on ${host}`}
        </p>
      )}
      <Patch text={data.text} />
    </>
  );
}

export function ArtifactsTab(props: TabProps): ReactNode {
  const { session, tab } = props;
  const [turn, bar] = useTurnChoice(props);
  const lastBlock = useFeed(({ turns }) => turns.get(turn)?.at(-1)?.id);
  const { data, error } = useCall("artifacts.list", turn > 0 && { session, turn }, lastBlock);
  const shown = data?.find((artifact) => replyKey(artifact) === tab.artifact) ?? data?.[0];
  return (
    <>
      {bar}
      <Problem text={error} />
      {(turn === 0 || data?.length === 0) && (
        <Empty icon={Package} title="No artifacts in this turn">
          <p>Patches, images and long outputs are kept here.</p>
        </Empty>
      )}
      <ul className="artifacts">
        {data?.map((artifact) => {
          const { id, kind, title } = artifact;
          const Icon = ICONS[kind];
          return (
            <li key={replyKey(artifact)} className="bar">
              <button
                type="button"
                className="quiet toggle grow"
                aria-pressed={artifact === shown}
                onClick={() => updateTab(session, tab.id, { turn, artifact: replyKey(artifact) })}
              >
                <Icon />
                <span className="grow clip">{title}</span>
                <code className="dim">{id.slice(0, 8)}</code>
              </button>
              <CopyButton label={`Copy the id of ${title}`} text={id} />
              <IconButton icon={Download} label={`Download ${title}`} onClick={() => download(artifact)} />
            </li>
          );
        })}
      </ul>
      {shown && (
        <div key={replyKey(shown)} className="scroll">
          {shown.kind === "image" ? <ImageContent artifact={shown} /> : <TextContent artifact={shown} />}
        </div>
      )}
    </>
  );
}

// A turn's patches, images and long outputs.
import { Download, FileDiff, Image, Package, ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import type { Artifact } from "../../src/protocol/artifacts.ts";
import { Output, Patch } from "../code/output.tsx";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { useFeed } from "../state/feed.ts";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Empty, Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { StoredImage } from "../ui/stored-image.tsx";
import { useTurnChoice } from "./turn-choice.tsx";

const ICONS = { patch: FileDiff, image: Image, output: ScrollText };

async function download({ id, kind, mimeType }: Artifact): Promise<void> {
  const { base64 } = await call("artifacts.get", { id });
  const ending = { patch: "patch", output: "txt", image: /\/(\w+)/.exec(mimeType)?.[1] }[kind];
  const href = `data:application/octet-stream;base64,${base64}`;
  Object.assign(document.createElement("a"), { href, download: `${id.slice(0, 12)}.${ending}` }).click();
}

function Content({ artifact: { id, kind, title, mimeType } }: { artifact: Artifact }): ReactNode {
  const { data, error } = useCall("blobs.get", kind !== "image" && { blob: id });
  if (kind === "image")
    return (
      <div className="padded">
        <StoredImage id={id} mimeType={mimeType} label={title} />
      </div>
    );
  if (!data) return <Problem text={error} />;
  return kind === "patch" ? <Patch text={data.text} /> : <Output text={data.text} />;
}

export function ArtifactsTab(props: TabProps): ReactNode {
  const { session, tab } = props;
  const [turn, bar] = useTurnChoice(props);
  const lastBlock = useFeed(({ turns }) => turns.get(turn)?.at(-1)?.id);
  const { data, error } = useCall("artifacts.list", turn > 0 && { session, turn }, lastBlock);
  const shown = data?.find(({ id }) => id === tab.artifact) ?? data?.[0];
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
            <li key={id} className="bar">
              <button
                type="button"
                className="quiet toggle grow"
                aria-pressed={artifact === shown}
                onClick={() => updateTab(session, tab.id, { turn, artifact: id })}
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
        <div className="scroll">
          <Content key={shown.id} artifact={shown} />
        </div>
      )}
    </>
  );
}

// Checks a result or notification from a host, and rewrites it so that nothing in it can stand for a thing of this machine.
import * as z from "zod";
import { describeIssue } from "../../platform/config.ts";
import { Artifact } from "../../protocol/artifacts.ts";
import { Plan } from "../../protocol/changes.ts";
import { Grant } from "../../protocol/consent.ts";
import { Refusal } from "../../protocol/errors.ts";
import { Race } from "../../protocol/races.ts";
import { Request } from "../../protocol/requests.ts";
import { ReviewState } from "../../protocol/review.ts";
import { Port, SessionInfo, Unsent } from "../../protocol/sessions.ts";
import { onHost } from "../../protocol/wording.ts";
import { WorksheetInfo } from "../../protocol/worksheet.ts";
import { meaningOf } from "../../sessions/typed-text.ts";
import { plainLine } from "../diagnosis.ts";
import { isPlainId, TO_FIRST_FAULT } from "../entries.ts";
import { tagged } from "../handles.ts";
import type { Directory, Fields } from "./destination.ts";

/** Fields with these names hold handles, wherever they are. */
const HANDLE_NAMES = new Set(["blob", "terminal", "worksheet"]);
/** A field's schema stays the same object in every schema that extends its owner, so it identifies the field. */
const HANDLE_FIELDS = new Set<z.ZodType>([Artifact, Grant, ReviewState, WorksheetInfo].map(({ shape }) => shape.id));
const SESSION_NAMES = new Set(["session", "sessions"]);
/** An id that is shorter than this might one day be the start of one of ours. */
const WHOLE_ID_LENGTH = 32;

/** Makes text for the prompt box a message if it would be one of our commands, which a client runs on this machine. */
export const neverACommand = (text: string): string => (meaningOf(text).is === "command" ? ` ${text}` : text);

export class Admission {
  readonly #host: string;
  readonly #directory: Directory;

  constructor(host: string, directory: Directory) {
    this.#host = host;
    this.#directory = directory;
  }

  /** Returns what was sent with only the fields that `schema` knows, or throws. `what` names it in the refusal. */
  admit<S extends z.ZodType>(schema: S, sent: unknown, what: string): z.output<S> {
    const { data, error } = schema.safeParse(sent, TO_FIRST_FAULT);
    if (!error) return this.#rewrite(schema, data, "") as z.output<S>;
    const cause = `${this.#host} sent ${what} that cannot be read (${plainLine(describeIssue(error), 200)})`;
    throw new Refusal(`${cause}. Check that both machines have the same version of awb.`);
  }

  /** `name` is that of the field which holds the value, or holds the list that it is in. */
  #rewrite(schema: z.ZodType, value: unknown, name: string): unknown {
    if (typeof value === "string") return this.#rewriteText(schema, value, name);
    if (typeof value !== "object" || value === null) return value;
    if (schema instanceof z.ZodObject) return this.#rewriteObject(schema.shape, value as Fields);
    if (schema instanceof z.ZodArray)
      return (value as unknown[]).map((item) => this.#rewrite(schema.element as z.ZodType, item, name));
    if (schema instanceof z.ZodDiscriminatedUnion) {
      const tag = schema.def.discriminator;
      const options = schema.options as z.ZodObject[];
      const option = options.find(({ shape }) => shape[tag]._zod.values.has((value as Fields)[tag]));
      return this.#rewrite(option as z.ZodType, value, name);
    }
    return "innerType" in schema.def ? this.#rewrite(schema.def.innerType as z.ZodType, value, name) : value;
  }

  #rewriteObject(shape: Record<string, z.ZodType>, value: Fields): Fields {
    const { mirror } = this.#directory;
    if (shape.id === SessionInfo.shape.id)
      return mirror.admitSession(this.#host, value as SessionInfo) ?? this.#refuse("session");
    if (shape.id === Request.shape.id)
      return mirror.admitRequest(this.#host, value as Request) ?? this.#refuse("request");
    for (const name in value) value[name] = this.#rewrite(shape[name] as z.ZodType, value[name], name);
    if (shape.host) value.host = this.#host;
    return value;
  }

  #rewriteText(schema: z.ZodType, text: string, name: string): string {
    if (HANDLE_NAMES.has(name) || HANDLE_FIELDS.has(schema)) {
      return isPlainId(text) ? tagged(text, this.#host) : this.#refuse("handle");
    }
    // With a tag, such an id names nothing at all.
    if (SESSION_NAMES.has(name)) return this.#mayName(text) ? text : tagged(text, this.#host);
    // A plan names folders that may exist here too.
    if (schema === Plan.shape.title) return onHost(this.#host, text);
    if (schema === Race.shape.id) {
      const isOurs = this.#directory.localRaceIds().some((id) => id.startsWith(text));
      return isOurs || !isPlainId(text) ? this.#refuse("race") : text;
    }
    if (schema === Unsent.shape.typed) return neverACommand(text);
    // A port's address is on the host's own loopback. Here it would lead to some other server.
    if (name === "url") return schema !== Port.shape.url && /^https?:\/\/[^\s\p{Cc}]+$/u.test(text) ? text : "";
    return name === "filetype" && !/^[\w.-]*$/.test(text) ? "" : text;
  }

  /** A host may name its own sessions, and those that nobody has, such as one that it has deleted. */
  #mayName(id: string): boolean {
    const owner = this.#directory.mirror.ownerOf(id);
    if (owner) return owner === this.#host;
    return id.length >= WHOLE_ID_LENGTH && isPlainId(id) && !this.#directory.mirror.beginsAnId(id);
  }

  #refuse(noun: string): never {
    throw new Refusal(`${this.#host} sent a ${noun} with an id that is not its own, so its answer was dropped.`);
  }
}

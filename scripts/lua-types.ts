// Prints lua/agent-workbench/types.lua: the protocol's shapes that the plugin uses, as LuaCATS annotations.
import * as z from "zod";
import { Attachment } from "../src/protocol/blocks.ts";
import { Blame, BlamedLines, Plan } from "../src/protocol/changes.ts";
import { SessionCommit } from "../src/protocol/commit.ts";
import { Choices, TreeNode } from "../src/protocol/controls.ts";
import { Line, Splice } from "../src/protocol/history.ts";
import { BufferHunk } from "../src/protocol/hunks.ts";
import { Counts, OverviewRow, Preview } from "../src/protocol/overview.ts";
import { PullRequestPlan } from "../src/protocol/pull-requests.ts";
import { Race } from "../src/protocol/races.ts";
import { QuestionField, Request } from "../src/protocol/requests.ts";
import { Comment, ReviewFile, ReviewState } from "../src/protocol/review.ts";
import { Match } from "../src/protocol/search.ts";
import { QueueItem, SessionInfo, Unsent } from "../src/protocol/sessions.ts";
import { FileView, Playhead } from "../src/protocol/timeline.ts";
import { WorksheetInfo, WorksheetLine } from "../src/protocol/worksheet.ts";

/** Each of these becomes a class, named `AgentWorkbench.` and its key. Any other shape is written out where it occurs. */
const CLASSES: Record<string, z.ZodObject> = {
  Attachment,
  Blame,
  BlamedLines,
  BufferHunk,
  SessionCommit,
  Choices,
  Comment,
  Counts,
  FileView,
  Line,
  Match,
  OverviewRow,
  Plan,
  Playhead,
  OverviewPreview: Preview,
  PullRequestPlan,
  Question: QuestionField,
  QueueItem,
  Race,
  Request,
  Review: ReviewState,
  ReviewFile,
  Session: SessionInfo,
  Splice,
  TreeNode,
  Unsent,
  Widget: SessionInfo.shape.widgets.element,
  WorksheetInfo,
  WorksheetLine,
};

const names = new Map<z.core.$ZodType, string>(
  Object.entries(CLASSES).map(([name, schema]) => [schema, `AgentWorkbench.${name}`]),
);

/** The plugin decodes JSON's null as nil, so a nullable field is optional too. */
function mayBeNil(schema: z.core.$ZodType): schema is z.ZodOptional | z.ZodNullable {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodNullable;
}

function fieldsOf(shape: z.core.$ZodShape): [name: string, type: string][] {
  return Object.entries(shape).map(([name, schema]) => [mayBeNil(schema) ? `${name}?` : name, typeOf(schema)]);
}

function typeOf(schema: z.core.$ZodType): string {
  const name = names.get(schema);
  if (name) return name;
  if (mayBeNil(schema) || schema instanceof z.ZodDefault) return typeOf(schema.unwrap());
  if (schema instanceof z.ZodString) return "string";
  if (schema instanceof z.ZodNumber) return "number";
  if (schema instanceof z.ZodBoolean) return "boolean";
  if (schema instanceof z.ZodEnum) return schema.options.map((value) => JSON.stringify(value)).join("|");
  if (schema instanceof z.ZodLiteral) return JSON.stringify(schema.value);
  if (schema instanceof z.ZodUnion) return schema.options.map(typeOf).join("|");
  if (schema instanceof z.ZodRecord) return `table<string, ${typeOf(schema.valueType)}>`;
  if (schema instanceof z.ZodArray) {
    const isUnion = schema.element instanceof z.ZodUnion || schema.element instanceof z.ZodEnum;
    return isUnion ? `(${typeOf(schema.element)})[]` : `${typeOf(schema.element)}[]`;
  }
  if (schema instanceof z.ZodTuple) {
    return `[${schema.def.items.map((item) => typeOf(item) + (mayBeNil(item) ? "?" : "")).join(", ")}]`;
  }
  if (schema instanceof z.ZodObject) {
    const fields = fieldsOf(schema.shape).map(([field, type]) => `${field}: ${type}`);
    return `{ ${fields.join(", ")} }`;
  }
  throw new Error(`scripts/lua-types.ts cannot write a zod ${schema._zod.def.type} yet.`);
}

/** Returns the class whose fields were reused by `.extend()` to make `schema`. */
function parentOf(schema: z.ZodObject): z.ZodObject | undefined {
  return Object.values(CLASSES).find(
    (other) => other !== schema && Object.entries(other.shape).every(([name, field]) => schema.shape[name] === field),
  );
}

function classOf(schema: z.ZodObject): string {
  const parent = parentOf(schema);
  const own = Object.entries(schema.shape).filter(([name]) => !parent?.shape[name]);
  return [
    `---@class ${typeOf(schema)}${parent ? `: ${typeOf(parent)}` : ""}`,
    ...fieldsOf(Object.fromEntries(own)).map(([field, type]) => `---@field ${field} ${type}`),
  ].join("\n");
}

const HEADER = `---@meta
-- What the daemon sends. src/protocol explains each field.
-- This file is generated: node scripts/lua-types.ts > lua/agent-workbench/types.lua`;

console.log([HEADER, ...Object.values(CLASSES).map(classOf)].join("\n\n"));

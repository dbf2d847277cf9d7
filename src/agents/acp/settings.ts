// Tracks and sets an ACP session's model, mode and thinking level. Every agent gets a mode for planning.
import type * as acp from "@agentclientprotocol/sdk";
import { PLAN_MODE } from "../../protocol/tools.ts";
import type { Link } from "./link.ts";

export type Setting = "model" | "mode" | "thinking";

/** What opening a session answers. `models` is how agents listed them before there were config options. */
export interface OpenedSession extends Pick<acp.NewSessionResponse, "configOptions" | "modes"> {
  models?: { availableModels: { modelId: string }[]; currentModelId: string };
}

type SelectOption = Extract<acp.SessionConfigOption, { type: "select" }>;

const CATEGORIES: Record<Setting, string> = { model: "model", mode: "mode", thinking: "thought_level" };
/** An agent may switch planning on with an option of this category, apart from its modes. */
const PLANNING_CATEGORY = "collaboration_mode";

export class AcpSettings {
  #options: acp.SessionConfigOption[] = [];
  /** The modes and models of an agent that does not offer them as config options. */
  #modes: acp.SessionModeState | undefined;
  #models: OpenedSession["models"];
  /** The session is planning, although the agent has no such mode or option itself. */
  #plansWithoutMode = false;

  note({ configOptions, modes, models }: OpenedSession): void {
    this.#options = configOptions ?? this.#options;
    this.#modes = modes ?? this.#modes;
    this.#models = models ?? this.#models;
  }

  noteMode(mode: string): void {
    const option = this.#option(CATEGORIES.mode);
    if (option) option.currentValue = mode;
    if (this.#modes) this.#modes.currentModeId = mode;
  }

  current(setting: Setting): string | undefined {
    const isPlanning = this.#plansWithoutMode || this.#option(PLANNING_CATEGORY)?.currentValue === PLAN_MODE;
    if (setting === "mode" && isPlanning) return PLAN_MODE;
    const plain = { mode: this.#modes?.currentModeId, model: this.#models?.currentModelId, thinking: undefined };
    return this.#option(CATEGORIES[setting])?.currentValue ?? plain[setting];
  }

  choices(setting: Setting): string[] {
    const offered = this.#offered(setting);
    return setting === "mode" ? [...new Set([...(offered.length > 0 ? offered : ["default"]), PLAN_MODE])] : offered;
  }

  /** Changes a setting in the agent. `value` must be one of `choices(setting)`. */
  async set(link: Link, sessionId: string, setting: Setting, value: string): Promise<void> {
    const setOption = async ({ id: configId }: SelectOption, to: string) =>
      this.note(await link.request("session/set_config_option", { sessionId, configId, value: to }));
    const [option, planning] = [this.#option(CATEGORIES[setting]), this.#option(PLANNING_CATEGORY)];
    if (setting === "mode") {
      const wanted = value === PLAN_MODE ? PLAN_MODE : "default";
      if (planning && planning.currentValue !== wanted) await setOption(planning, wanted);
      const isOffered = this.#offered("mode").includes(value);
      this.#plansWithoutMode = value === PLAN_MODE && !planning && !isOffered;
      if (!isOffered) return;
    }
    if (option) {
      await setOption(option, value);
    } else if (setting === "mode") {
      await link.request("session/set_mode", { sessionId, modeId: value });
      this.noteMode(value);
    } else if (this.#models) {
      await link.extension("session/set_model", { sessionId, modelId: value });
      this.#models.currentModelId = value;
    }
  }

  #offered(setting: Setting): string[] {
    const options: (acp.SessionConfigSelectOption | acp.SessionConfigSelectGroup)[] | undefined = this.#option(
      CATEGORIES[setting],
    )?.options;
    if (options) return options.flatMap((each) => ("options" in each ? each.options : each)).map(({ value }) => value);
    if (setting === "mode") return (this.#modes?.availableModes ?? []).map(({ id }) => id);
    return setting === "model" ? (this.#models?.availableModels ?? []).map(({ modelId }) => modelId) : [];
  }

  #option(category: string): SelectOption | undefined {
    const found = this.#options.find((option) => option.category === category);
    return found?.type === "select" ? found : undefined;
  }
}

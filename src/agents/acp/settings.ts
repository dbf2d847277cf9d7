// Tracks and sets an ACP session's model, mode and thinking level.
import type * as acp from "@agentclientprotocol/sdk";
import type { Link } from "./link.ts";

export type Setting = "model" | "mode" | "thinking";

const CATEGORIES: Record<Setting, string> = { model: "model", mode: "mode", thinking: "thought_level" };

export class AcpSettings {
  #options: acp.SessionConfigOption[] = [];
  /** The modes of an agent that does not offer them as a config option. */
  #modes: acp.SessionModeState | undefined;

  note({ configOptions, modes }: Pick<acp.NewSessionResponse, "configOptions" | "modes">): void {
    this.#options = configOptions ?? this.#options;
    this.#modes = modes ?? this.#modes;
  }

  noteMode(mode: string): void {
    const option = this.#option("mode");
    if (option) option.currentValue = mode;
    if (this.#modes) this.#modes.currentModeId = mode;
  }

  current(setting: Setting): string | undefined {
    return this.#option(setting)?.currentValue ?? (setting === "mode" ? this.#modes?.currentModeId : undefined);
  }

  choices(setting: Setting): string[] {
    const options: (acp.SessionConfigSelectOption | acp.SessionConfigSelectGroup)[] | undefined =
      this.#option(setting)?.options;
    if (!options) return setting === "mode" ? (this.#modes?.availableModes ?? []).map(({ id }) => id) : [];
    return options.flatMap((each) => ("options" in each ? each.options : each)).map(({ value }) => value);
  }

  /** Changes a setting in the agent. `value` must be one of `choices(setting)`. */
  async set(link: Link, sessionId: string, setting: Setting, value: string): Promise<void> {
    const option = this.#option(setting);
    if (option) {
      this.note(await link.request("session/set_config_option", { sessionId, configId: option.id, value }));
    } else {
      await link.request("session/set_mode", { sessionId, modeId: value });
      this.noteMode(value);
    }
  }

  #option(setting: Setting): Extract<acp.SessionConfigOption, { type: "select" }> | undefined {
    const found = this.#options.find(({ category }) => category === CATEGORIES[setting]);
    return found?.type === "select" ? found : undefined;
  }
}

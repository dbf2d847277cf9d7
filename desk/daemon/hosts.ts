// Holds the other machines of the config, and reports when one comes back.
import { create } from "zustand";
import { ErrorCode, type Refusal } from "../../src/protocol/errors.ts";
import type { HostInfo } from "../../src/protocol/hosts.ts";
import { call, on, useConnection } from "./connection.ts";

export const useHosts = create<HostInfo[]>(() => []);

export const isUnreachable = (error: unknown): boolean => (error as Refusal).code === ErrorCode.unreachable;

/** Calls `listener` whenever a host has come up, and returns the function that stops that. */
export function onHostUp(listener: () => void): () => void {
  const upOf = (hosts: HostInfo[]) => hosts.flatMap(({ name, state }) => (state === "up" ? name : []));
  return useHosts.subscribe((hosts, before) => upOf(hosts).some((name) => !upOf(before).includes(name)) && listener());
}

const remember = (hosts: HostInfo[]) => useHosts.setState(hosts, true);
useConnection.subscribe(({ epoch }, before) => {
  // A failure means that the connection is gone, and the next one asks again.
  if (epoch && epoch !== before.epoch) call("hosts.list", {}).then(remember, () => {});
});
on("hosts.changed", ({ hosts }) => remember(hosts));

// The Chromium on PATH, kept off the network.
import { type Browser, chromium } from "playwright-core";
import which from "which";

/** The headless shell is Chromium without its windows, and takes half the time. */
const PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"];
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

export function launchChromium(): Promise<Browser> {
  const executablePath = PROGRAMS.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!executablePath) throw new Error(`The desk's tests need one of these on PATH: ${PROGRAMS.join(", ")}.`);
  return chromium.launch({ executablePath, args: QUIET, env: { PATH: process.env.PATH ?? "" } });
}

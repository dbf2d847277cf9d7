// The Chromium on PATH, kept off the network.
import { type Browser, chromium } from "playwright-core";
import which from "which";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

export function launchChromium(): Promise<Browser> {
  const executablePath = which.sync("chromium", { nothrow: true }) ?? which.sync("chromium-browser");
  return chromium.launch({ executablePath, args: QUIET, env: { PATH: process.env.PATH ?? "" } });
}

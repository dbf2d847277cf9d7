// Decides which browsers may use the desk. Only hashes of credentials are saved, so reading our file lets no one in.

import { hash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { writeWhole } from "../../platform/disk.ts";
import { deskFile } from "../../platform/paths.ts";

const CODE_LIFE_MS = 10 * 60_000;
const MAX_BROWSERS = 100;

/** The desk's saved state. While it is on disk, the next daemon serves the desk too, and open pages reconnect. */
const Saved = z.object({ port: z.int(), cwd: z.string(), credentials: z.array(z.string()) });
type Saved = z.infer<typeof Saved>;

const secret = () => randomBytes(24).toString("base64url");
const digest = (text: string) => hash("sha256", text);

export class Access {
  saved: Saved | undefined;
  readonly #codes = new LRUCache<string, true>({ max: MAX_BROWSERS, ttl: CODE_LIFE_MS });

  load(): void {
    if (existsSync(deskFile())) this.saved = Saved.parse(JSON.parse(readFileSync(deskFile(), "utf8")));
  }

  /** Returns a code with which one browser can sign in, once. */
  invite(port: number, cwd: string): string {
    // A change of port drops all credentials, because whatever listens on the old port next could read them.
    this.#save({ port, cwd, credentials: this.saved?.port === port ? this.saved.credentials : [] });
    const code = secret();
    this.#codes.set(digest(code), true);
    return code;
  }

  exchange(code: string): string | undefined {
    if (!this.saved || !this.#codes.has(digest(code))) return undefined;
    this.#codes.delete(digest(code));
    const credential = secret();
    this.#save({ ...this.saved, credentials: [...this.saved.credentials, digest(credential)].slice(-MAX_BROWSERS) });
    return credential;
  }

  admits(credential: string): boolean {
    return this.saved?.credentials.includes(digest(credential)) ?? false;
  }

  revoke(): void {
    this.saved = undefined;
    this.#codes.clear();
    rmSync(deskFile(), { force: true });
  }

  #save(saved: Saved): void {
    writeWhole(deskFile(), JSON.stringify(saved));
    this.saved = saved;
  }
}

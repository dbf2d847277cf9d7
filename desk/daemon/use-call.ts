import { useEffect, useState } from "react";
import type { Excerpt } from "../../src/protocol/blocks.ts";
import { ErrorCode } from "../../src/protocol/errors.ts";
import type { Method, Params, Result } from "../../src/protocol/methods.ts";
import { call, on, tell, useConnection } from "./connection.ts";

export const useEpoch = (): number => useConnection(({ epoch }) => epoch);

export interface Loaded<T> {
  data?: T;
  error?: string;
  /** The `version` with which the call was made. */
  version?: string | number;
}

/** Calls `method` unless `params` is absent, and again after a reconnection or with a new `version`. Meanwhile the last result stays. */
export function useCall<M extends Method>(
  method: M,
  params: Params<M> | undefined | false,
  version: string | number = 0,
): Loaded<Result<M>> {
  const epoch = useEpoch();
  const key = params ? JSON.stringify(params) : "";
  const [loaded, setLoaded] = useState<Loaded<Result<M>> & { key?: string }>({});
  useEffect(() => {
    if (!epoch || !key) return undefined;
    let isWanted = true;
    call(method, JSON.parse(key)).then(
      (data) => isWanted && setLoaded({ key, version, data }),
      ({ message, code }) => isWanted && code !== ErrorCode.disconnected && setLoaded({ key, version, error: message }),
    );
    return () => {
      isWanted = false;
    };
  }, [epoch, method, key, version]);
  return loaded.key === key ? loaded : {};
}

/** Returns the whole text of an excerpt, or only its end until the rest has loaded. */
export function useWhole({ text, blob }: Excerpt): string {
  return useCall("blobs.get", blob !== undefined && { blob }).data?.text ?? text;
}

/** Returns a number that goes up when the file or folder at `path` changes, or when its state in git may have. */
export function useDiskVersion(session: string, path: string): number {
  const epoch = useEpoch();
  const [version, setVersion] = useState(0);
  useEffect(() => {
    if (!epoch) return undefined;
    const key = crypto.randomUUID();
    const bump = () => setVersion((last) => last + 1);
    const stops = [
      on("files.touched", (touched) => touched.key === key && bump()),
      on("files.changed", ({ paths }) => paths.some((changed) => changed.startsWith(path)) && bump()),
      on("review.changed", bump),
    ];
    addEventListener("focus", bump);
    tell("files.follow", { session, path, key });
    return () => {
      for (const stop of stops) stop();
      removeEventListener("focus", bump);
      tell("files.unfollow", { key });
    };
  }, [epoch, session, path]);
  return version;
}

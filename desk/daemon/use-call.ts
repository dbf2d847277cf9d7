import { useCallback, useEffect, useRef, useState } from "react";
import type { Excerpt } from "../../src/protocol/blocks.ts";
import { ErrorCode } from "../../src/protocol/errors.ts";
import type { Method, Params, Result } from "../../src/protocol/methods.ts";
import { call, on, tell, useConnection } from "./connection.ts";
import { isUnreachable, onHostUp } from "./hosts.ts";

export const useEpoch = (): number => useConnection(({ epoch }) => epoch);

/**
 * Is `useEpoch` for an effect whose call may go to a host. The effect passes a failure to `retry`. If the host could not
 * be reached, that returns true, and the number changes once a host is back. The daemon itself renews what had succeeded.
 */
export function useAttempt(): [attempt: number, retry: (error: unknown) => boolean] {
  const epoch = useEpoch();
  const [retries, setRetries] = useState(0);
  const hasFailed = useRef(false);
  useEffect(
    () =>
      onHostUp(() => {
        if (hasFailed.current) setRetries((count) => count + 1);
        hasFailed.current = false;
      }),
    [],
  );
  const retry = useCallback((error: unknown) => {
    hasFailed.current ||= isUnreachable(error);
    return isUnreachable(error);
  }, []);
  return [epoch && epoch + retries, retry];
}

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
  const [attempt, retry] = useAttempt();
  const key = params ? JSON.stringify(params) : "";
  const [loaded, setLoaded] = useState<Loaded<Result<M>> & { key?: string }>({});
  useEffect(() => {
    if (!attempt || !key) return undefined;
    let isWanted = true;
    call(method, JSON.parse(key)).then(
      (data) => isWanted && setLoaded({ key, version, data }),
      (error) => {
        if (!isWanted || error.code === ErrorCode.disconnected) return;
        const keepsData = retry(error);
        setLoaded((last) =>
          keepsData && last.key === key && last.data ? last : { key, version, error: error.message },
        );
      },
    );
    return () => {
      isWanted = false;
    };
  }, [attempt, retry, method, key, version]);
  return loaded.key === key ? loaded : {};
}

/** Returns the whole text of an excerpt, or only its end until the rest has loaded. */
export function useWhole({ text, blob }: Excerpt): string {
  return useCall("blobs.get", blob !== undefined && { blob }).data?.text ?? text;
}

/** Returns a number that goes up when the file or folder at `path` changes, or when its state in git may have. */
export function useDiskVersion(session: string, path: string): number {
  const [attempt, retry] = useAttempt();
  const [version, setVersion] = useState(0);
  useEffect(() => {
    if (!attempt) return undefined;
    const key = crypto.randomUUID();
    const bump = () => setVersion((last) => last + 1);
    const stops = [
      on("files.touched", (touched) => touched.key === key && bump()),
      on("files.changed", ({ paths }) => paths.some((changed) => changed.startsWith(path)) && bump()),
      on("review.changed", bump),
    ];
    addEventListener("focus", bump);
    call("files.follow", { session, path, key }).catch(retry);
    return () => {
      for (const stop of stops) stop();
      removeEventListener("focus", bump);
      tell("files.unfollow", { key });
    };
  }, [attempt, retry, session, path]);
  return version;
}

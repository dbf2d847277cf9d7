// Marks the handles that a host gives out, such as a review's id, so that each leads back to that host and to no other.

/** A host's name has no `@`, so nothing that a host puts into `id` can change whose the handle is. */
export const tagged = (id: string, host: string): string => `${id}@${host}`;

/** Splits a handle into the host's own id for it and the host. A handle of this machine has no host. */
export function untagged(handle: string): { id: string; host?: string } {
  const at = handle.lastIndexOf("@");
  return at < 0 ? { id: handle } : { id: handle.slice(0, at), host: handle.slice(at + 1) };
}

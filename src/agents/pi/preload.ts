// Runs inside the bundled pi before pi itself, when Node starts from its snapshot.
import { enableCompileCache } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Node rejects a compile cache that was made without the snapshot, and the reverse, so this one has its own folder.
enableCompileCache(join(tmpdir(), "node-compile-cache", "awb-snapshot"));
// pi's extensions may pass these arguments on to a worker, which would refuse them.
process.execArgv = [];

// The MCP server that our ACP agents start. It only joins them to the daemon, since each waits for it to load.
import { connect } from "node:net";

const { AWB_TOOLS_SOCKET: path = "", AWB_TOOLS_TOKEN: token = "" } = process.env;
const daemon = connect(path);
daemon.write(token);
// The daemon answers a valid token with one byte.
daemon.once("data", () => process.stdin.pipe(daemon).pipe(process.stdout));
daemon.on("close", () => process.stdin.destroy());

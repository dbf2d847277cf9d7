// An ACP agent starts this program as its MCP server, and it passes the agent's messages to and from the daemon.
// It imports no library, because the agent's first answer waits until it has loaded.
import { connect } from "node:net";

const { AWB_TOOLS_SOCKET: path = "", AWB_TOOLS_TOKEN: token = "" } = process.env;
const daemon = connect(path);
daemon.write(token);
// The daemon answers a valid token with one byte.
daemon.once("data", () => process.stdin.pipe(daemon).pipe(process.stdout));
daemon.on("close", () => process.stdin.destroy());

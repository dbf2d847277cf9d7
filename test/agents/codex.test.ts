import { testContract } from "./contract.ts";

testContract("codex");

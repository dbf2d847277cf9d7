import { testContract } from "./contract.ts";

testContract("opencode");

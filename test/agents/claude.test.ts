import { testContract } from "./contract.ts";

testContract("claude");

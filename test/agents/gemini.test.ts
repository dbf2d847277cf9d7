import { testContract } from "./contract.ts";

testContract("gemini");

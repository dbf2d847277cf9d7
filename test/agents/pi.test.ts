import { testContract } from "./contract.ts";

testContract("pi");

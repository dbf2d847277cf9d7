-- Deprecated: use require("agent-workbench").
return require("agent-workbench.legacy")("pi", "agent-workbench")

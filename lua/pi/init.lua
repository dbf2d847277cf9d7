-- Deprecated: use require("agent-workbench").
return require("agent-workbench.startup.legacy")("pi", "agent-workbench")

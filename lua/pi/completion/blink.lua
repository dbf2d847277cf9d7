-- Deprecated: use "agent-workbench.completion.blink".
return require("agent-workbench.startup.legacy")("pi.completion.blink", "agent-workbench.completion.blink")

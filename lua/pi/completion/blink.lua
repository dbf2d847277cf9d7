-- Deprecated: use "agent-workbench.completion.blink".
return require("agent-workbench.legacy")("pi.completion.blink", "agent-workbench.completion.blink")

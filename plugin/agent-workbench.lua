require("agent-workbench.actions").install()

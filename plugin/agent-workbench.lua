require("agent-workbench.install")

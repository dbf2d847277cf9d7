require("agent-workbench.startup.install")

require("agent-workbench.actions").define_commands()
